"""How many connections this machine allows, and the command that raises each limit."""
import dataclasses
import os
import resource
from dataclasses import dataclass

from . import machine
from .experiments import Experiment
from .servers import Server

SOCKET_PAIR_BYTES = 8192  # kernel memory for both ends of an idle loopback connection
SPARE = 16


@dataclass(frozen=True)
class Limit:
    connections: int
    cause: str
    remedy: str


def sysctl(name: str) -> int:
    text = machine.read("/proc/sys/" + name.replace(".", "/"))
    return int(text.split()[0]) if text else 0


def sysctl_limit(name: str, each: int, used: int, wanted: int) -> list[Limit]:
    value = sysctl(name)
    enough = max(2 * value, 2 * each * wanted + used)
    return [Limit(max(value - used, 0) // each, f"{name} is {value:,}",
                  f"sudo sysctl -w {name}={enough}")] if value else []


def rlimit(kind: int, option: str, noun: str, used: int, wanted: int) -> list[Limit]:
    soft, hard = resource.getrlimit(kind)
    value = hard if kind == resource.RLIMIT_NOFILE else soft  # our programs raise that one
    enough = max(2 * value, wanted + used)
    return [] if value == resource.RLIM_INFINITY else [
        Limit(max(value - used, 0), f"the {noun} is {value:,}",
              f"sudo prlimit --pid $$ --{option}={enough}:{enough}")]


def descriptors(wanted: int) -> list[Limit]:
    return rlimit(resource.RLIMIT_NOFILE, "nofile", "hard descriptor limit", SPARE, wanted)


def shared(wanted: int) -> list[Limit]:
    """The limits that stop the generator, whichever server it talks to."""
    limits = descriptors(wanted)
    limits += sysctl_limit("fs.file-max", 2, sysctl("fs.file-nr"), wanted)
    limits += sysctl_limit("fs.epoll.max_user_watches", 2, SPARE, wanted)
    if sysctl("net.netfilter.nf_conntrack_count"):  # it stays empty until a rule needs it
        limits += sysctl_limit("net.netfilter.nf_conntrack_max", 1, 0, wanted)
    if ports := machine.read("/proc/sys/net/ipv4/ip_local_port_range").split():
        limits.append(Limit(int(ports[1]) - int(ports[0]) + 1,
                            f"the local port range is {ports[0]} to {ports[1]}",
                            "sudo sysctl -w net.ipv4.ip_local_port_range='1024 65535'"))
    return limits


def for_experiment(experiment: Experiment, wanted: int) -> Limit:
    """The limit that stops an experiment whatever the server."""
    if not experiment.bench:
        return min(shared(wanted), key=lambda limit: limit.connections)
    each = 2 if {"socketpair", "chain"} & set(experiment.bench) else 1
    [limit] = descriptors(each * wanted)
    return dataclasses.replace(limit, connections=limit.connections // each)


def tasks(wanted: int) -> list[Limit]:
    running = int(machine.read("/proc/loadavg").split()[3].split("/")[1]) + SPARE
    limits = sysctl_limit("kernel.threads-max", 1, running, wanted)
    limits += sysctl_limit("kernel.pid_max", 1, running, wanted)
    if os.geteuid() != 0:
        limits += rlimit(resource.RLIMIT_NPROC, "nproc", "process limit", running, wanted)
    for path in machine.cgroup_files("pids", "pids.max"):
        if (most := machine.read(path)).isdigit():
            used = int(machine.read(path.replace("pids.max", "pids.current")) or 0) + SPARE
            limits.append(Limit(max(int(most) - used, 0), f"pids.max is {int(most):,}",
                                f"echo max | sudo tee {path}"))
    return limits


def memory(server: Server) -> Limit:
    free = machine.meminfo_bytes("MemAvailable")
    for name in ("memory.max", "memory.limit_in_bytes"):
        caps = map(machine.read, machine.cgroup_files("memory", name))
        free = min([free, *(int(cap) for cap in caps if cap.isdigit())])
    return Limit(free // 2 // max(server.bytes_per_connection, SOCKET_PAIR_BYTES),
                 f"half of the available memory is {free / 2**31:.1f} GiB", "free or add memory")


def tightest(server: Server, wanted: int) -> Limit:
    limits = [*shared(wanted), memory(server)]
    if server.tasks_per_connection:
        limits += tasks(wanted)
    if server.maps_per_connection:
        limits += sysctl_limit("vm.max_map_count", server.maps_per_connection, 200, wanted)
    if server.ceiling:
        limits.append(Limit(server.ceiling, "its design stops there", ""))
    return min(limits, key=lambda limit: limit.connections)
