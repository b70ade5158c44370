"""c10k-load as a subscriber and a WebSocket client, against right and wrong servers."""
import asyncio
import contextlib
import ssl

import pytest
import websockets

from c10k.host import launch
from harness import (ASAN, PLAIN, PUSH_KINDS, assert_refused, finish_load, load, mock, model,
                     pushed, run, start_load)


@pytest.mark.parametrize("kind", PUSH_KINDS)
def test_the_generator_reads_another_server(kind):
    with mock("none") as server:
        own = pushed(kind, server.url(), "--timeout", "20s", build=ASAN)["deliveries"]
    assert (own["received"], own["lost"]) == (300, 0)


@pytest.mark.parametrize("kind, fault, lost, words", [
    ("sse", "push-skips", 1, "lost"), ("websocket", "push-skips", 1, "lost"),
    ("sse", "push-repeats", 0, "twice"), ("sse", "push-cuts", 13, "is not the one"),
    ("websocket", "push-stops", 13, "13 of 300 deliveries were lost"),
    ("poll", "poll-newest", None, "lost")])
def test_a_wrong_delivery_is_a_failure(kind, fault, lost, words):
    with mock(fault) as server:
        record = pushed(kind, server.url(), "--timeout", "2s", build=ASAN)
    assert record["status"] == "failed" and words in record["reason"]
    counted = record["deliveries"]["lost"]
    if lost is None:  # the number depends on when the polls arrive
        assert counted > 0
    else:
        assert counted == lost


def test_a_generator_that_is_slow_to_read_says_that_it_is_the_limit():
    """Reading one message for all 50 subscribers takes 20 ms or more, and 0.5 ms counts as slow."""
    slowed = ["strace", "-o", "/dev/null", "-e", "trace=recvfrom", "-e",
              "inject=recvfrom:delay_enter=400"]
    with model("epoll-lt") as server:
        record = load("--push", "sse", "-c", 50, "-r", 10, "-d", "1s", "--arrivals", "uniform",
                      server.url(), under=slowed)
    assert record["status"] == "generator_limited"
    assert (record["deliveries"]["received"], record["deliveries"]["lost"]) == (500, 0)


@pytest.mark.parametrize("more", ["", "-r 200", "--pipeline 3", "--requests-per-connection 2",
                                  "--body-bytes 100K"])
def test_round_trips(more):
    with model("epoll-lt") as server:
        record = load("-c", 4, *more.split(), f"ws://{server.address}/ws", build=ASAN)
    assert record["requests"]["completed"] == record["requests"]["scheduled"] > 0, record["reason"]
    assert record["reply_bytes"] == (102400 if "100K" in more else 64)


def test_round_trips_to_a_server_that_sends_pings():
    with mock("ws-pings") as server:
        record = load("-c", 2, f"ws://{server.address}/ws", build=ASAN)
    assert record["requests"]["completed"] > 0


@pytest.mark.parametrize("fault, words", [("ws-wrong-accept", "Accept"), ("no-echo", "status 200")])
def test_a_wrong_handshake_is_named(fault, words):
    with mock(fault) as server:
        record = load("-c", 2, f"ws://{server.address}/ws", build=ASAN)
    assert words in record["reason"]


def test_tls_and_other_paths_on_the_websockets_package(tmp_path):
    launch.make_certificate(tmp_path, "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")

    async def echo(peer):
        path = getattr(peer, "request", peer).path  # Debian 13's version, or 12's
        with contextlib.suppress(websockets.ConnectionClosed):
            async for message in peer:
                await peer.send([message[:9], message[9:]] if path == "/chat" else "wrong")

    async def measure():
        async with websockets.serve(echo, "127.0.0.1", 0, ssl=context, ping_interval=0.05) as up:
            return await asyncio.to_thread(finish_load, start_load(
                "-c", 3, "--ca", tmp_path / "certificate.pem", "--timeout", "20s",
                f"wss://127.0.0.1:{up.sockets[0].getsockname()[1]}/chat", build=ASAN))
    record = asyncio.run(measure())
    assert record["requests"]["completed"] == record["requests"]["scheduled"] > 0, record["reason"]
    assert record["tls"]["verified"] and record["reply_bytes"] == 64


@pytest.mark.parametrize("options, words", [
    ("--push radio", "sse|websocket"), ("--push sse -a 1", "--active"),
    ("--push sse --body-bytes 8", "from 32"), ("--publish-path /p", "--push"),
    ("--push sse --poll-interval 1s", "--push poll"), ("--push sse --workers 2", "--workers")])
def test_bad_usage(options, words):
    assert_refused(run(PLAIN / "loadgen/c10k-load", *options.split(), "http://127.0.0.1:1/"), words)
