"""c10k-load's workloads: bodies, mixes, statuses, reconnecting, ramps, TLS and other clients."""
import contextlib
import json
import os
import socket

import pytest
from hypothesis import given, settings, strategies

from c10k.host import launch
from c10k.values import requests
from harness import (ASAN, PLAIN, assert_clean, assert_refused, eventually, load, mock, model, run,
                     started)

LOAD = PLAIN / "loadgen/c10k-load"


@pytest.fixture(scope="module")
def threads():
    with model("threads") as server:
        yield server


@contextlib.contextmanager
def nginx(folder, inside, listen=""):
    with launch.reserved_port() as port:
        (folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {} http { "
            + "".join(f"{kind}_temp_path {kind};" for kind in (
                "client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
            + f"log_format own $connection; access_log access.log own; server {{ "
            f"listen 127.0.0.1:{port} {listen}; listen unix:{folder}/s {listen}; {inside} }} }}")
        with started("sh", "-c", f"echo 127.0.0.1:{port}; PATH=$PATH:/usr/sbin; "
                     f"exec nginx -p {folder} -c nginx.conf") as server:
            eventually((folder / "nginx.pid").exists)
            yield server


def adds_up(record, parts):
    for key in ("scheduled", "completed", "failed", "unanswered"):
        assert sum(part[key] for part in parts) == record["requests"][key]


@pytest.mark.parametrize("size", [0, 5, 3_000_000])
def test_a_body_from_a_file_comes_back(threads, tmp_path, size):
    (tmp_path / "body").write_bytes((b"\0\xff\r\n" * size)[:size])
    record = load("-c", 2, "--body", tmp_path / "body", threads.url("/echo"), build=ASAN)
    assert_clean(record)
    assert (record["reply_bytes"], record["settings"]["method"]) == (size, "POST")


@pytest.mark.parametrize("method", ["head", "DELETE", "PUT", "purge"])
def test_nginx_sees_the_method_and_the_length(tmp_path, method):
    with nginx(tmp_path, 'return 200 "$request_method $content_length";') as server:
        assert_clean(load("-c", 2, "-X", method, "--body-bytes", "1K", server.url(), "--expect",
                          "" if method == "head" else f"{method.upper()} 1024"))


def test_a_mix_is_drawn_by_weight_and_timed_by_kind(threads):
    record = load("-c", 50, "-r", 1000, "-d", "1s", "--body-bytes", 9, "--mix",
                  "90:/compute/5, 5%: /sleep/20;5:put /echo", threads.url(), build=ASAN)
    assert_clean(record)
    kinds = record["by_request"]
    adds_up(record, kinds)
    assert [(each["method"], each["path"]) for each in kinds] == [
        ("GET", "/compute/5"), ("GET", "/sleep/20"), ("PUT", "/echo")]
    assert 25 < kinds[1]["completed"] < 80 and kinds[0]["completed"] > 800
    assert kinds[1]["latency_us"]["min"] >= 20_000 > kinds[0]["latency_us"]["min"]
    assert record["statuses"] == {"200": record["requests"]["completed"]}


@pytest.mark.parametrize("rate", ["2000", "100..4000"])
def test_the_parts_add_up_when_the_server_falls_behind(threads, rate):
    record = load("-c", 2, "-r", rate, "--timeout", "200ms", "--mix", "1:/,1:/sleep/20",
                  threads.url())
    assert record["requests"]["unanswered"] > 100
    adds_up(record, record["by_request"])
    if ".." in rate:
        adds_up(record, record["ramp"])
    assert "p99" in record["by_request"][0]["latency_flags"]["lower_bound"]


def test_a_wrong_reply_in_a_mix_names_its_path(threads):
    record = load("--mix", "99:/,1:/nothing", threads.url())
    assert record["status"] == "failed" and "/nothing has status 404" in record["reason"]
    assert record["statuses"]["404"] == 1


@settings(max_examples=40)
@given(strategies.lists(strategies.tuples(
    strategies.sampled_from(["1", "2.5", "95%", "0", "x", ""]), strategies.sampled_from(":::="),
    strategies.sampled_from(["", "", " ", "head "]), strategies.sampled_from(["/", "/a,b", "a"]),
    strategies.sampled_from([",", ", ", ";", "\n", " "])), min_size=1, max_size=3))
def test_the_runner_and_the_generator_read_a_mix_alike(threads, entries):
    text = "".join(f"{weight}{colon}{method}{path}{index}{end}"
                   for index, (weight, colon, method, path, end) in enumerate(entries))
    done = run(LOAD, "-c", 1, "-d", "1ms", "--warmup", 0, "--json", "-", "--mix", text,
               "--status", 404, threads.url())
    try:
        expected = requests.mix(text)
    except ValueError:
        assert_refused(done)
        return
    assert expected == [f"{each['weight']:g}:{each['method']} {each['path']}".replace("GET ", "")
                        for each in json.loads(done.stdout)["by_request"]]


def test_accepted_statuses_are_counted_and_their_bodies_still_judged(tmp_path):
    with nginx(tmp_path, """location = / { if ($connection_requests ~ [02468]$) { return 302 /a; }
                                           return 200 same; }
               location /varies { if ($connection_requests = 1) { return 200 same; }
                                  return 404 $connection_requests; }""") as server:
        record = load("-c", 1, "-r", 200, "--status", "200, 3xx", server.url(), build=ASAN)
        assert_clean(record)
        assert abs(record["statuses"]["200"] - record["statuses"]["302"]) <= 1
        assert sum(record["statuses"].values()) == record["requests"]["completed"]
        assert "status 200" in load("--status", 302, server.url())["reason"]
        assert "differs from the first with status 404" in load(
            "-c", 1, "--status", "200,404", server.url("/varies"))["reason"]


@pytest.mark.parametrize("status, asks_for_one", [(401, True), (403, True), (404, False)])
def test_a_refusal_asks_for_a_credential(tmp_path, status, asks_for_one):
    with nginx(tmp_path, f"location / {{ return {status}; }}") as server:
        reason = load("-c", 1, server.url())["reason"]
    assert ("valid credential" in reason) == asks_for_one and f"--status 2xx,{status}" in reason


@pytest.mark.parametrize("limit, pipeline", [(1, 1), (1, 4), (7, 3), (100, 16)])
@pytest.mark.parametrize("told", [True, False])
def test_a_server_with_a_limit_on_requests_is_measured(tmp_path, limit, pipeline, told):
    options = ["-c", 2, "-r", 2000, "--pipeline", pipeline]
    if told:
        options += ["--requests-per-connection", limit]
    with nginx(tmp_path, f"keepalive_requests {limit}; location / {{ return 200 a; }}") as server:
        record = load(*options, server.url(), build=ASAN)
        if limit == 1 and not told:
            assert "use --new-connection" in record["reason"]
            return
        assert_clean(record)
        log = tmp_path / "access.log"
        eventually(lambda: len(log.read_text().split()) == record["requests"]["completed"] + 2)
    if told:
        assert record["connections"]["reopened"] == 0
    else:
        assert record["connections"]["reopened"] > 0


def test_a_connection_carries_exactly_its_requests():
    with model("epoll-lt") as server:
        record = load("-c", 1, "-r", 1000, "--pipeline", 3, "--requests-per-connection", 10,
                      server.url())
        counts = server.stats()
    assert_clean(record)
    assert counts["accepted"] - 1 == pytest.approx((counts["requests"] - 1) / 10, abs=1)


@pytest.mark.parametrize("ends", [(0, 2000), (2000, 100)])
def test_a_ramp_schedules_each_step_at_its_own_rate(threads, ends):
    record = load("-r", "{}..{}".format(*ends), "-d", "1s", "--arrivals", "uniform", "--workers", 2,
                  "--warmup", "20ms", threads.url(), build=ASAN)
    adds_up(record, record["ramp"])
    for step in record["ramp"]:
        offered = ends[0] + (ends[1] - ends[0]) * step["time_s"]
        assert step["offered_per_s"] == pytest.approx(offered)
        assert step["scheduled"] == pytest.approx(step["offered_per_s"] / 20, abs=4)


@pytest.fixture
def tls(tmp_path):
    launch.make_certificate(tmp_path, "127.0.0.1")
    (tmp_path / "big").write_bytes(b"0123456789" * 30_000)
    with nginx(tmp_path, "ssl_certificate certificate.pem; ssl_certificate_key key.pem; root .; "
               "ssl_protocols TLSv1.3; location = / { return 200 a; }", "ssl") as server:
        yield f"https://{server.address}", tmp_path / "certificate.pem"


def test_tls_is_verified_unless_that_is_turned_off(tls, threads):
    url, certificate = tls
    assert "certificate is not accepted" in load(url, build=ASAN)["reason"]
    assert "mismatch" in load("--ca", certificate, "--unix", certificate.with_name("s"),
                              "https://other.test/")["reason"]
    assert "does the server speak TLS" in load("--insecure", f"https://{threads.address}")["reason"]
    assert load("-c", 2, "--insecure", url)["tls"]["verified"] is False
    record = load("-c", 120, "--ca", certificate, url, build=ASAN)
    assert_clean(record)
    assert [record["tls"][key] for key in ("version", "verified", "handshakes", "timed")] == [
        "TLSv1.3", True, 120, 100]
    assert record["tls"]["handshake_us"]["min"] > 0


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs a CPU for each side")
def test_a_large_tls_upload_is_not_taken_for_a_shared_core(tmp_path):
    first, *_, last = sorted(os.sched_getaffinity(0))
    launch.make_certificate(tmp_path, "127.0.0.1")
    inside = ("ssl_certificate certificate.pem; ssl_certificate_key key.pem; "
              "client_max_body_size 8m; return 200 a;")
    with nginx(tmp_path, inside, "ssl") as server:
        os.sched_setaffinity(server.pid, {first})
        record = load("-c", 2, "--body-bytes", "4M", "--insecure", f"https://{server.address}/",
                      under=["taskset", "-c", last])
    assert record["requests"]["completed"] > 0 and not record["generator"]["shares_core"]


def test_tls_carries_large_bodies_reconnections_and_slow_clients(tls):
    url, certificate = tls
    record = load("-c", 4, "-r", 100, "-d", "1s", "--ca", certificate, "--body-bytes", "200K",
                  "--mix", "1:/big,1:POST /", "--requests-per-connection", 2, "--slow-clients", 2,
                  "--slow-read", "2M", "--slow-send", "2M", url, build=ASAN)
    assert_clean(record)
    assert record["tls"]["handshakes"] > record["requests"]["completed"] / 3
    assert record["slow_clients"]["completed"] > 0 and record["slow_clients"]["failed"] == 0


@pytest.mark.parametrize("option, path, body", [
    ("--slow-send", "/echo", ["--body-bytes", 20_000]), ("--slow-read", "/bytes/20000", [])])
def test_slow_clients_keep_to_their_speed_and_are_counted_apart(threads, option, path, body):
    record = load("-c", 10, "-r", 100, "-d", "1.5s", "--slow-clients", "50%", option, "50000/s",
                  *body, threads.url(path), build=ASAN)
    assert_clean(record)
    slow = record["slow_clients"]
    assert slow["clients"] == 5 and 0 < slow["completed"] <= 5 * 4
    assert slow["scheduled"] == slow["completed"] + slow["unfinished"] and slow["unfinished"] <= 5
    assert record["statuses"] == {"200": record["requests"]["completed"]}


def test_slow_clients_do_not_finish_together(threads):
    """In 1.5 times the length of a request, those whose first took under half finish a second."""
    record = load("-c", 41, "-r", 20, "-d", "1.5s", "--slow-clients", 40, "--slow-send", 1000,
                  "--body-bytes", 940, threads.url("/echo"))
    assert 8 < record["slow_clients"]["completed"] < 28


def test_a_slow_client_that_never_finishes_is_flagged():
    with model("epoll-lt") as server:
        record = load("-c", 2, "-r", 20, "--slow-clients", 1, "--slow-read", 100,
                      server.url("/bytes/1000000"))
    assert "No slow client finished" in " ".join(record["warnings"])
    assert record["slow_clients"]["latency_us"]["p50"] is None


@pytest.mark.parametrize("workers", [1, 2])
def test_a_heartbeat_keeps_idle_connections_open(workers):
    options = ["-c", 40, "-a", 2, "-r", 200, "-d", "1.5s", "--workers", workers]
    with model("epoll-lt --idle-timeout 700ms") as server:
        assert "--heartbeat" in load(*options, server.url())["reason"]
        record = load(*options, "--heartbeat", "150ms", "--heartbeat-path", "/bytes/1",
                      server.url(), build=ASAN)
    assert_clean(record)
    assert 200 < record["heartbeats"]["answered"] == record["heartbeats"]["sent"] <= 38 * 11


def test_a_heartbeat_without_a_reply_is_not_ok():
    with mock("tenth-goes-mute") as server:
        record = load("-c", 20, "-a", 1, "-r", 100, "--heartbeat", "10ms", "--timeout", "500ms",
                      server.url())
    assert record["status"] != "ok"


def test_a_unix_socket_that_nobody_listens_on_is_named(tmp_path):
    with socket.socket(socket.AF_UNIX) as unused:
        unused.bind(str(tmp_path / "s"))
        assert f"unix:{tmp_path}/s" in load("--unix", tmp_path / "s", "http://h/")["reason"]


@pytest.mark.parametrize("options, cause", [
    ("--mix /a", "no weight"), ("--mix 0:/a", "above 0"), ("--mix 1:a", "a path like"),
    ("--mix 1:/a,2:/a", "twice"),
    ("--status 99", "200 to 599"), ("--status ,", "200 to 599"), ("-X a/b", "method"),
    ("--body /nowhere", "cannot read"), ("--body /dev/zero", "over 16 MiB"),
    ("--body-bytes 1M --pipeline 100", "over 64 MiB"), ("-r 5..5", "two different"),
    ("-r 1...5", "two dots"), ("-r 5..", "--rate"), ("--slow-clients 5", "needs a speed"),
    ("--slow-read 1K", "need clients"), ("--slow-clients 100% --slow-send 1", "no fast client"),
    ("--heartbeat 1s", "all are active"), ("--ca x", "https://"), ("--unix " + "x" * 200, "107"),
    ("-a 1 --workers 2 --heartbeat 1s", "each of 2 workers"),
    ("--requests-per-connection 0", "from 1")])
def test_a_bad_option_names_the_cause(threads, options, cause):
    assert_refused(run(LOAD, *options.split(), threads.url()), cause)
