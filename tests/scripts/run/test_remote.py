"""Measuring a server that runs elsewhere."""
import csv
import subprocess

import pytest

from harness import C10K, PLAIN, run, trials


@pytest.mark.slow
def test_run_and_versus_measure_servers_in_another_namespace(tmp_path):
    if run("unshare", "-rnm", "true").returncode:
        pytest.skip("this machine does not allow namespaces")
    script = f"""mount -t tmpfs none /run; ip netns add far
        ip link add near type veth peer name far netns far
        ip addr add 10.9.0.1/24 dev near; ip link set near up
        ip -n far addr add 10.9.0.2/24 dev far; ip -n far link set far up
        ip netns exec far '{PLAIN}/servers/c10k-poll' -l 10.9.0.2:81 >/dev/null & one=$!
        ip netns exec far '{PLAIN}/servers/c10k-kqueue' -l 10.9.0.2:82 >/dev/null & two=$!
        trap 'kill $one $two' EXIT
        until [ "$(ip netns exec far ss -Htl | wc -l)" = 2 ]; do sleep 0.1; done
        '{C10K}' run --models a,b --server a=http://10.9.0.2:81 --server B=HTTP://10.9.0.2:82/ \\
            --connections 10,2000 --repeats 1 --duration 300ms --out run
        '{C10K}' versus http://10.9.0.2:81/ b=http://10.9.0.2:82/bytes/64 --budget 1s \\
            --out versus"""
    done = subprocess.run(["unshare", "-rnm", "sh", "-ec", script], cwd=tmp_path, timeout=120,
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = {(row["model"], row["x"]): row
            for row in csv.DictReader((tmp_path / "run/summary.csv").open())}
    assert all(float(rows[name, "2000"]["cpu_us_per_request"]) > 0 for name in "aB")
    assert all(float(row["rss_bytes"]) > 0 and not row["rss_bytes_per_connection"]
               for row in rows.values())
    for text in (done.stdout, (tmp_path / "run/plots/idle-cpu_percent.svg").read_text()):
        assert "stand-in" in text
    assert {each["model"] for each in trials(tmp_path / "versus")} == {"10.9.0.2:81", "b"}
