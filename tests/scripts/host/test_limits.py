"""The machine's limits and sources of noise, on a made-up /proc."""
import platform
import resource

import pytest

from c10k.config import servers
from c10k.host import limits, machine

ROOMY = {
    "proc/meminfo": "MemTotal: 99000000 kB\nMemAvailable: 90000000 kB",
    "proc/loadavg": "0.1 0.1 0.1 1/100 999", "proc/self/cgroup": "0::/user/session",
    "proc/sys/net/ipv4/ip_local_port_range": "32768\t60999", "proc/stat": "cpu 0 0 0 0 0 0 0 0",
}


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    def write(files):
        for name, text in (ROOMY | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    return write


@pytest.mark.parametrize("files, name, most, remedy, spared", [
    ({"proc/sys/fs/epoll/max_user_watches": "2016"}, "workers", 1000, "max_user_watches=", None),
    ({"proc/sys/net/netfilter/nf_conntrack_count": "3",
      "proc/sys/net/netfilter/nf_conntrack_max": "2048"}, "poll", 2048, "conntrack_max=2", None),
    ({"sys/fs/cgroup/user/pids.max": "4915", "sys/fs/cgroup/user/pids.current": "99",
      "sys/fs/cgroup/user/session/pids.max": "max"}, "threads", 4800, "user/pids.max", "fibers"),
    ({"proc/self/cgroup": "3:pids:/a", "sys/fs/cgroup/pids/a/pids.max": "516"}, "fork", 500,
     "pids/a/pids.max", "poll"),
    ({"proc/sys/vm/max_map_count": "8200"}, "fibers", 4000, "vm.max_map_count=4", "fork"),
    ({"sys/fs/cgroup/user/memory.max": "340000000"}, "fork", 1000, "memory", "poll"),
    ({}, "pool", 256, "", "threads")])
def test_the_tightest_limit_is_named(pretend, files, name, most, remedy, spared):
    pretend(files)
    limit = limits.tightest(servers.find(name), 10_000)
    assert limit.connections == most and remedy in limit.remedy
    assert not spared or limits.tightest(servers.find(spared), 10_000).connections > 10_000


@pytest.mark.parametrize("spare, raises_it", [(1000, False), (0, True)])
def test_a_descriptor_remedy_stays_under_the_kernels_ceiling(pretend, spare, raises_it):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    pretend({"proc/sys/fs/nr_open": str(hard + spare)})
    [limit] = limits.descriptors(hard + 100)
    assert ("fs.nr_open=" in limit.remedy) == raises_it
    assert raises_it or limit.remedy.endswith(f":{hard + spare}")


def test_an_unused_conntrack_table_limits_nothing(pretend):
    pretend({"proc/sys/net/netfilter/nf_conntrack_count": "0",
             "proc/sys/net/netfilter/nf_conntrack_max": "2048"})
    assert limits.tightest(servers.find("poll"), 10_000).connections > 10_000


@pytest.mark.parametrize("stolen", [0, 20])
def test_noise_is_named(pretend, monkeypatch, stolen):
    ticks = iter([(0, 0, 0), (0, stolen, 100)])
    monkeypatch.setattr(machine, "cpu_ticks", lambda _: next(ticks))
    cpu = machine.choose_cpus().server
    pretend({f"sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor": "powersave",
             "sys/fs/cgroup/user/cpu.max": "50000 100000", "proc/cpuinfo": "flags : hypervisor"})
    found = {source.kind: source.advice for source in machine.noise()}
    assert "powersave" in found["governor"] and "--cpus 2" in found["quota"]
    assert ("hypervisor" in found) == bool(stolen)


def test_what_the_kernel_counts_as_cpu_time_is_recorded(pretend):
    pretend({})
    assert machine.describe().cpu_time_has_softirqs is None
    pretend({f"boot/config-{platform.release()}": "#\nCONFIG_IRQ_TIME_ACCOUNTING=y\n"
             "# CONFIG_PARAVIRT_TIME_ACCOUNTING is not set"})
    found = machine.describe()
    assert (found.cpu_time_has_softirqs, found.cpu_time_has_stolen_time) == (False, True)
