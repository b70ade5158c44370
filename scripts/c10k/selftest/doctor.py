"""c10k doctor: what each model can hold here, and what will add noise."""
from ..config import servers
from ..data.server import Server
from ..host import launch, limits, machine
from ..host.process import TrialError
from ..report.screen import terminal
from ..report.tables import Table


def start_problem(server: Server) -> str:
    """Only starting a server shows whether this kernel can run it. To build one takes too long."""
    if server.program.prepare:
        return launch.missing(server)
    try:
        with launch.serving(server, [], 1):
            return ""
    except TrialError as error:
        return error.in_full


def examine(wanted: int) -> None:
    rows, remedies = [], {}
    for server in (servers.models() | servers.real_systems()).values():
        if reason := start_problem(server):
            rows.append([server.name, "0", f"unsupported: {reason}"])
            continue
        limit = limits.tightest(server, wanted)
        untried = " (its build was not tried)" if server.program.prepare else ""
        rows.append([server.name, f"{limit.connections:,}", limit.cause + untried])
        if limit.remedy:
            remedies[limit.cause] = limit.remedy
    terminal.table(Table("Connections that each model can hold",
                         ["model", "connections", "what stops it"], rows), numbers=False)
    terminal.say("To raise the limits", "bold")
    for cause, remedy in remedies.items():
        terminal.say(f"- {cause}: {remedy}")

    cpus = machine.choose_cpus()
    terminal.say()
    terminal.say("Noise", "bold")
    terminal.say(f"- The server gets CPU {cpus.server} and the generator CPU {cpus.generator}.")
    if machine.describe().virtual:
        terminal.say("- This is a virtual machine. For fine differences, use bare metal.")
    advice = [source.advice for source in machine.noise()]
    for warning in advice or ["No shared core, steal, governor or other load was found."]:
        terminal.say(f"- {warning}")
