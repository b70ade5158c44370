"""A connection that ends is replaced, counted by its cause, and blamed on what was seen."""
import re
import socket
import ssl
import threading

import pytest

from harness import (ASAN, assert_clean, finish_load, load, model, pushed, run, start_load,
                     with_trait)


def test_resets_fail_the_trial_and_the_rest_is_measured(build):
    with with_trait("resets") as server:
        record = load("-c", 8, "-r", 500, "-d", "2s", server.url(), build=build)
    counts = record["requests"]
    assert record["status"] == "failed" and "of 1000 requests failed (2.0%)" in record["reason"]
    assert (counts["completed"], counts["failed"], counts["unanswered"]) == (980, 20, 0)
    assert record["connections"]["ended"]["reset"] == 20 and record["latency_us"]["p50"] > 0


@pytest.mark.slow
def test_each_remedy_for_an_idle_timeout_works_as_typed():
    options = ["-c", 20, "-a", 2, "-r", 10, "--arrivals", "uniform", "-d", "3s"]
    with with_trait("closes-idle-late") as server:
        record = load(*options, server.url())
        assert record["status"] == "failed" and record["requests"]["completed"] >= 25
        remedies = re.findall(r"--[a-z-]+(?: \d+ms)?", record["reason"])
        idle_ms = int(re.search(r"after (\d+) ms idle", record["reason"])[1])
        assert len(remedies) == 2 and 1400 < idle_ms < 60_000
        for remedy in remedies:
            assert_clean(load(*options, *remedy.split(), server.url()))


def test_a_client_that_sends_connects_again_after_an_idle_timeout():
    with with_trait("closes-idle") as server:
        record = load("-c", 50, "-r", 20, "-d", "2s", server.url())
    assert_clean(record)
    assert any("did not hold them" in warning for warning in record["warnings"])


@pytest.mark.parametrize("how", ["option", "file"])
def test_connection_close_gives_each_request_a_new_connection(tmp_path, how):
    (tmp_path / "r").write_text('{"path": "/", "headers": {"connection": "TE, Close"}}')
    options = ["-H", "Connection: close"] if how == "option" else ["--requests", tmp_path / "r"]
    with model("epoll-lt") as server:
        record = load("-c", 4, "-r", 100, *options, server.url())
        assert_clean(record)
        assert server.stats()["accepted"] > record["requests"]["completed"]


def test_a_request_that_crosses_an_idle_close_is_sent_again():
    """The gaps of each connection are about as long as the server's timeout.

    A reset is excused only once the server has shown that timeout, so it does before the load.
    """
    with with_trait("closes-idle-in-set-up") as server:
        record = load("-c", 200, "-r", 1000, "-d", "3s", "--reopen-idle", server.url())
    assert record["status"] != "failed" and record["requests"]["completed"] == 3000
    assert record["connections"]["ended"]["idle"] > 200 + 50


def test_resets_are_not_taken_for_idle_closes():
    with with_trait("resets") as server:
        record = load("-c", 20, "-r", 100, "-d", "1s", "--reopen-idle", server.url())
    assert record["status"] == "failed" and record["requests"]["failed"] == 2


def test_connections_reach_their_limit_one_by_one():
    with model("epoll-lt") as server:
        record = load("-c", 100, "-r", 1000, "-d", "2s", "--requests-per-connection", 50,
                      server.url())
    assert_clean(record)
    assert 35 <= record["connections"]["ended"]["at_limit"] <= 45


def test_a_server_that_closes_on_stats_is_still_measured():
    with with_trait("none") as server:
        assert_clean(load("-c", 2, "--server-stats", server.url()))


def test_another_clients_requests_are_not_billed_to_ours():
    with model("epoll-lt") as server:
        other = start_load("-c", 1, "-r", 2000, "-d", "2s", "--pacing", "sleep", server.url())
        record = load("-c", 1, "-r", 50, "-d", "1s", "--server-stats", server.url())
        finish_load(other)
    assert record["server"]["cpu_us_per_request"] is None
    assert "another client" in " ".join(record["warnings"])


@pytest.mark.parametrize("name", ["epoll-lt", "threads", "uring"])
def test_a_long_poll_that_waits_for_the_server_is_not_idle(name):
    with model(name, "--idle-timeout", "300ms") as server:
        record = load("--push", "long-poll", "-c", 5, "-r", 2, "--arrivals", "uniform", "-d",
                      "1500ms", server.url())
    assert_clean(record)
    assert record["deliveries"]["received"] == 15


@pytest.mark.parametrize("kind, trait", [("sse", "none"), ("sse", "ends-streams"),
                                         ("long-poll", "none")])
def test_a_subscriber_takes_hints_long_tags_and_streams_that_end(build, kind, trait):
    with with_trait(trait) as server:
        record = pushed(kind, server.url(), build=build)
    assert_clean(record)
    assert record["deliveries"]["received"] == 300
    assert (record["connections"]["ended"]["with_notice"] > 0) == (trait == "ends-streams")


def test_messages_that_were_changed_arrived_and_did_not_match():
    with with_trait("wraps") as server:
        record = pushed("sse", server.url(), "--timeout", "500ms")
    assert "300 messages arrived but did not match" in record["reason"]
    assert '{"text": "' in record.stderr


def test_a_stream_that_breaks_is_opened_again():
    with with_trait("breaks-streams") as server:
        record = pushed("sse", server.url(), build=ASAN)
    assert record["status"] == "failed" and record["deliveries"]["received"] == 300


def test_a_websocket_that_is_closed_gives_its_code_and_reason(build):
    with with_trait("none") as server:
        record = load("-c", 1, f"ws://{server.address}/ws", build=build)
    assert record["reason"].endswith("code 1008") and "not today" in record.stderr


@pytest.mark.slow
def test_large_messages_to_many_subscribers_are_checked_as_they_stream():
    with model("epoll-lt") as server:
        record = load("--push", "websocket", "-c", 250, "--body-bytes", "1M", "-r", 1, "-d", "1s",
                      "--arrivals", "uniform", "--timeout", "30s", server.url())
    assert record["status"] != "failed" and record["deliveries"]["received"] == 250
    assert record["generator"]["rss_bytes"] < 64 << 20


@pytest.mark.parametrize("wants, said", [("certificate", "asked for a client certificate"),
                                         ("name", "unrecognized name); it was sent no name")])
def test_a_tls_alert_is_told_in_words(tmp_path, wants, said):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
        "-subj", "/CN=test", "-keyout", "key", "-out", "certificate", cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    if wants == "certificate":
        context.verify_mode = ssl.CERT_REQUIRED
    else:
        context.sni_callback = lambda *_: ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME

    def refuse():
        with pytest.raises(ssl.SSLError):
            context.wrap_socket(listener.accept()[0], server_side=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        record = load("-c", 1, "--insecure", f"https://127.0.0.1:{listener.getsockname()[1]}/")
    assert said in record["reason"] and "speak TLS" not in record["reason"]
