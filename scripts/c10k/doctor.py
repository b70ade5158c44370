"""c10k doctor: what each model can hold here, and what will add noise."""
from . import launch, limits, machine, servers, terminal
from .tables import Table


def refusal(server: servers.Server) -> str:
    """Only starting a server shows whether this kernel, or this JDK, can run it."""
    try:
        with launch.serving(server, [], 1):
            return ""
    except launch.NotServing as error:
        return error.reason


def examine(wanted: int) -> None:
    rows, remedies = [], {}
    for server in (servers.models() | servers.real_systems()).values():
        if reason := refusal(server):
            rows.append([server.name, "0", f"unsupported: {reason}"])
            continue
        limit = limits.tightest(server, wanted)
        rows.append([server.name, f"{limit.connections:,}", limit.cause])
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
    for warning in machine.noise() or ["No shared core, steal, governor or other load was found."]:
        terminal.say(f"- {warning}")
