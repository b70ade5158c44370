"""The machine: its description, which CPUs a trial gets, and what will disturb it."""
import contextlib
import gzip
import os
import platform
import re
import resource
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from ..data.environment import Machine
from ..data.record import NOTABLE_STEAL_PERCENT

ROOT = Path("/")
FIRMWARE_NAMES = ["/sys/class/dmi/id/sys_vendor", "/sys/class/dmi/id/product_name",
                  "/sys/firmware/devicetree/base/compatible", "/sys/hypervisor/type"]
GUEST_NAMES = r"(?i)qemu|kvm|virt|vmware|parallels|xen|amazon ec2|google compute"
T = TypeVar("T")
R = TypeVar("R")


def read(path: str) -> str:
    """A file of /proc or /sys; empty if this kernel has none."""
    try:
        return (ROOT / path.lstrip("/")).read_text().strip()
    except OSError:
        return ""


def field(path: str, key: str) -> str:
    match = re.search(rf"^{key}\s*:\s*(.*)", read(path), re.MULTILINE)
    return match[1] if match else ""


def meminfo_bytes(*keys: str) -> int:
    return sum(int(field("/proc/meminfo", key).split()[0]) * 1024 for key in keys)


def cgroup_files(controller: str, name: str) -> list[str]:
    """Where a limit may be set: in this process's control group, or in any above it."""
    paths = []
    for line in read("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths += [os.path.normpath(f"/sys/fs/cgroup/{controllers}/{folder}/{name}")
                      for folder in (Path(group), *Path(group).parents)]
    return [path for path in paths if read(path)]


@dataclass(frozen=True)
class Cpus:
    server: int
    generator: int


def on_cpus(work: Callable[[T, int], R], items: list[T], cpus: list[int]) -> list[R]:
    """As many calls at a time as there are `cpus`. Each is told one of those."""
    jobs = [(item, Future[R]()) for item in items]
    waiting = iter(jobs)

    def work_on(cpu: int) -> None:
        for item, result in waiting:
            try:
                result.set_result(work(item, cpu))
            except Exception as error:
                result.set_exception(error)
    for cpu in cpus:  # as daemons, so that Ctrl-C need not wait for them
        threading.Thread(target=work_on, args=(cpu,), daemon=True).start()
    wait([result for _, result in jobs])
    return [result.result() for _, result in jobs]


def on_both_cpus(work: Callable[[T, int], R], items: list[T]) -> list[R]:
    """For work that is not measured. Each call has one of a trial's CPUs to itself."""
    cpus = choose_cpus()
    return on_cpus(work, items, list({cpus.server, cpus.generator}))


def core_of(cpu: int) -> str:
    return read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or str(cpu)


def fast_cpus() -> set[int]:
    """Those of a hybrid Intel processor; empty on any other."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", read("/sys/devices/cpu_core/cpus"))
    return {cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1)}


def usable_cpus() -> list[int]:
    """Only fast ones, if we may use two of those."""
    allowed = os.sched_getaffinity(0)
    fast = allowed & fast_cpus()
    return sorted(fast if len(set(map(core_of, fast))) >= 2 else allowed)


def choose_cpus() -> Cpus:
    """Two of the CPUs that we may use, on different cores if possible, and away from CPU 0."""
    *others, generator = usable_cpus()
    apart = [cpu for cpu in others if core_of(cpu) != core_of(generator)]
    candidates = apart or others or [generator]
    return Cpus(candidates[-1], generator)


def choose_cores(cores: int, with_generator: bool) -> tuple[list[int], list[int]]:
    """CPUs for a server of several cores, and as many for the generator if they are to spare. A
    core's second hardware thread is not another core, and stays unused."""
    if cores == 1:
        return [choose_cpus().server], [choose_cpus().generator]
    cpu_by_core = {core_of(cpu): cpu for cpu in usable_cpus()}
    usable = sorted(cpu_by_core.values(), reverse=True)
    needed = cores + 1 if with_generator else cores
    if len(usable) < needed:
        problem = f"too few cores: it takes {needed} and there are {len(usable)}"
        if with_generator:
            problem += ", counting the generator's"
        raise ValueError(problem)
    spare = min(cores, len(usable) - cores)
    return usable[spare:spare + cores], usable[:spare]


def cpu_name() -> str:
    """On arm64 the kernel gives only the numbers of the maker and the design."""
    if name := field("/proc/cpuinfo", "model name"):
        return name
    if part := field("/proc/cpuinfo", "CPU part"):
        maker = field("/proc/cpuinfo", "CPU implementer")
        return f"{platform.machine()} (maker {maker}, part {part})"
    return platform.machine()


def is_virtual() -> bool | None:
    """Only x86 has a flag for it. Elsewhere the firmware may tell, and otherwise it is unknown."""
    if flags := field("/proc/cpuinfo", "flags"):
        return "hypervisor" in flags.split()
    firmware = " ".join(map(read, FIRMWARE_NAMES))
    if "metal" in firmware:
        return False
    has_virtio = any((ROOT / "sys/bus/virtio/devices").glob("*"))
    return True if has_virtio or re.search(GUEST_NAMES, firmware) else None


def is_container() -> bool:
    return (ROOT / ".dockerenv").exists() or (ROOT / "run/.containerenv").exists()


def quota_cpus() -> float | None:
    """The CPU time that our control group may use, if that is less than a trial's two CPUs."""
    quotas = [read(path).split() for path in cgroup_files("cpu", "cpu.max")]
    quotas += [[read(path), read(path.replace("cfs_quota", "cfs_period"))]
               for path in cgroup_files("cpu", "cpu.cfs_quota_us")]
    least = min([2, *(int(quota) / int(period) for quota, period in quotas if quota.isdigit())])
    return round(least, 2) if least < 2 else None


def kernel_lacks(option: str) -> bool | None:
    """None if its configuration is not there."""
    text = read(f"/boot/config-{platform.release()}")
    with contextlib.suppress(OSError):
        text = gzip.decompress((ROOT / "proc/config.gz").read_bytes()).decode()
    return f"\nCONFIG_{option}=y" not in text if text else None


def describe() -> Machine:
    cpus = choose_cpus()
    return Machine(
        cpu=cpu_name(),
        cpus=len(os.sched_getaffinity(0)),
        server_cpu=cpus.server,
        generator_cpu=cpus.generator,
        shared_core=cpus.server == cpus.generator,
        virtual=is_virtual(),
        cpu_quota=quota_cpus(),
        memory_gib=round(meminfo_bytes("MemTotal") / 2**30),
        kernel=platform.release(),
        system=platform.freedesktop_os_release().get("PRETTY_NAME"),
        libc=" ".join(platform.libc_ver()),
        governor=read(f"/sys/devices/system/cpu/cpu{cpus.server}/cpufreq/scaling_governor")
        or None,
        descriptor_limit=resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        cpu_time_has_softirqs=kernel_lacks("IRQ_TIME_ACCOUNTING"),
        cpu_time_has_stolen_time=kernel_lacks("PARAVIRT_TIME_ACCOUNTING"))


def cpu_ticks(cpus: Cpus) -> list[int]:
    """Busy, stolen and all ticks so far on the trial's CPUs."""
    busy = stolen = total = 0
    for line in read("/proc/stat").splitlines():
        name, *words = line.split()
        if name in (f"cpu{cpus.server}", f"cpu{cpus.generator}"):
            user, nice, system, idle, iowait, irq, softirq, steal = map(int, words[:8])
            busy += user + nice + system
            stolen += steal
            total += user + nice + system + idle + iowait + irq + softirq + steal
    return [busy, stolen, total]


def ticks_by_process() -> Counter[str]:
    """The CPU time so far, by process id."""
    found: Counter[str] = Counter()
    for path in ROOT.glob("proc/[0-9]*/stat"):
        with contextlib.suppress(OSError):  # it has exited
            after_name = path.read_text(errors="replace").rpartition(")")[2].split()
            found[path.parent.name] = sum(map(int, after_name[11:13]))  # utime and stime
    return found


@dataclass
class NoiseSource:
    kind: Literal["shared_core", "governor", "quota", "other_load", "hypervisor"]
    advice: str  # what it is, and the remedy


def noise() -> list[NoiseSource]:
    """What will add noise here."""
    cpus, facts, found = choose_cpus(), describe(), []
    if facts.shared_core:
        found.append(NoiseSource(
            "shared_core",
            "Only one CPU is usable, so the server and the generator share a core and "
            "delay each other. Allow a second CPU."))
    elif core_of(cpus.server) == core_of(cpus.generator):
        found.append(NoiseSource(
            "shared_core",
            "The server and the generator share a core, as two of its hardware threads. "
            "Allow a CPU on another core."))
    if facts.governor not in (None, "performance"):
        found.append(NoiseSource(
            "governor",
            f"The {facts.governor} governor changes the clock speed with the load. "
            "To hold it: sudo cpupower frequency-set -g performance"))
    if facts.cpu_quota:
        found.append(NoiseSource(
            "quota",
            f"There is a CPU quota of {facts.cpu_quota:g}, so a trial that needs more gets no "
            "figure. Raise it to 2, as with a container's --cpus 2."))

    processes, before = ticks_by_process(), cpu_ticks(cpus)
    time.sleep(0.3)
    busy, stolen, total = (now - then for now, then in zip(cpu_ticks(cpus), before))
    if busy > 0.1 * total:
        whose = ""
        if used := ticks_by_process() - processes:
            [(pid, _)] = used.most_common(1)
            whose = f", chiefly {read(f'/proc/{pid}/comm')} (process {pid})"
        found.append(NoiseSource(
            "other_load",
            f"Other programs are using {busy / total:.0%} of the trial's CPUs{whose}. Stop them."))
    if 100 * stolen > NOTABLE_STEAL_PERCENT * total:
        found.append(NoiseSource(
            "hypervisor",
            f"The hypervisor took {stolen / total:.0%} of the CPUs just now. For fine "
            "differences use bare metal."))
    return found


def kernel_bytes() -> int:
    return meminfo_bytes("Slab", "KernelStack", "PageTables")


def runnable_tasks() -> int:
    """This process is one of them."""
    return int(read("/proc/loadavg").split()[3].partition("/")[0])


def settle(connections: int = 10_000) -> None:
    """Wait, briefly, while the kernel frees what the last trial left: that would count in
    the next one as other load, and hide its own memory."""
    if connections < 1000:
        return
    held = kernel_bytes()
    for _ in range(60 + connections // 2000):
        time.sleep(0.05)
        before, held = held, kernel_bytes()
        freed = before - held
        if freed == 0:
            return
        if freed < 512 * 1024 and runnable_tasks() == 1:
            return
