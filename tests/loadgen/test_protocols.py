"""WebSocket and events in a server's own protocol, and TLS as it is deployed."""
import contextlib
import http.server
import os
import socket
import ssl
import struct
import threading

import pytest

from harness import ASAN, JOIN, PLAIN, SAY, assert_clean, assert_refused, chat, load, pushed, run

POSTED = ["--publish-path", "/say", "--publish-message", '{"room":"a","text":"{payload}"}']


@pytest.mark.parametrize("publishing", [POSTED, ["--publish-on-socket", *SAY]])
def test_every_member_of_a_room_gets_every_message(publishing):
    with chat() as server:
        record = pushed("websocket", server.url("/chat"), *JOIN, *publishing, build=ASAN)
    assert_clean(record)
    assert record["deliveries"]["received"] == 300
    assert record["passed_over"] >= 20 + 20 * 21 // 2  # the greetings, and who has joined


def test_events_in_an_envelope_are_found():
    with chat() as server:
        record = pushed("sse", server.url("/stream"), *POSTED, build=ASAN)
    assert_clean(record)
    assert (record["deliveries"]["received"], record["passed_over"]) == (300, 20)


@pytest.mark.parametrize("trait, words", [("drops", "was lost"), ("repeats", "came twice")])
def test_an_envelope_does_not_excuse_a_wrong_delivery(trait, words):
    with chat(trait) as server:
        record = pushed("websocket", server.url("/chat"), *JOIN, *POSTED)
    assert record["status"] == "failed" and words in record["reason"]


def test_a_protocol_that_the_server_refuses_is_told_in_its_words():
    with chat() as server:
        record = pushed("websocket", server.url("/chat"), "--publish-on-socket", *SAY,
                        "--timeout", "500ms")
    assert "0 of 20 subscribers" in record["reason"] and "join a room first" in record.stderr


def logged_in(token, monkeypatch):
    monkeypatch.setenv("LOGIN", f'{{"type":"login","token":"{token}"}}')
    with chat("login") as server:
        return pushed("websocket", server.url("/chat"), "--subscribe", "{env:LOGIN}", *JOIN,
                      "--publish-on-socket", *SAY, "--timeout", "1s", build=ASAN)


def test_a_subscription_waits_for_the_answer_to_the_one_before(monkeypatch):
    assert logged_in("right", monkeypatch)["deliveries"]["received"] == 300


def test_what_the_server_says_is_in_no_record(monkeypatch):
    record = logged_in("Secret.token", monkeypatch)
    assert "no Secret" in record.stderr and "Secret" not in str(record)


@pytest.mark.parametrize("more", ["-r 200", "", "--pipeline 3"])
def test_a_round_trip_ends_with_its_own_payload(more):
    with chat() as server:
        record = load("-c", 5, *more.split(), *JOIN, *SAY, f"ws://{server.address}/chat",
                      build=ASAN)
    assert_clean(record)
    assert record["passed_over"] >= 4 * record["requests"]["completed"]


def test_a_round_trip_that_gets_only_other_messages_fails():
    with chat() as server:
        record = load("-c", 1, *SAY, "--timeout", "300ms", f"ws://{server.address}/chat")
    assert record["status"] == "failed" and "join a room first" in record.stderr


@pytest.mark.parametrize("options, words", [
    ("--push sse --publish-message x", "{payload} once"), ("--subscribe x", "WebSocket"),
    ("--publish-on-socket", "--push"), ("--push sse --publish-on-socket", "--publish-path"),
    ("--connect-to a:1:b:2", "one address"), ("--cert c", "https://"), ("--key k", "--cert")])
def test_bad_usage(options, words):
    assert_refused(run(PLAIN / "loadgen/c10k-load", *options.split(), "http://127.0.0.1:1/"), words)


def make_certificate(folder, name, *more):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
        "-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", "-keyout", f"{name}.key",
        "-out", f"{name}.pem", *more, cwd=folder, check=True)


@contextlib.contextmanager
def site(folder, seen, verify_mode=ssl.CERT_REQUIRED, resets=False):
    """It is shop.test, and by default wants the client's certificate."""
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            seen.add(self.headers["Host"])
            if resets:
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                           struct.pack("ii", 1, 0))
                os.close(self.connection.detach())
                self.close_connection = True
            else:
                self.wfile.write(b"HTTP/1.1 204 X\r\n\r\n")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "shop.test.pem", folder / "shop.test.key")
    context.load_verify_locations(folder / "client.pem")
    context.verify_mode = verify_mode
    context.sni_callback = lambda _, name, __: seen.add(f"name {name}")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield ["--connect-to", f"127.0.0.1:{server.server_port}", "--ca", folder / "shop.test.pem"]
        server.shutdown()


def test_a_site_is_reached_by_address_under_its_name_with_a_client_certificate(tmp_path):
    for name in ("shop.test", "client"):
        make_certificate(tmp_path, name)
    seen, cert = set(), ["--cert", tmp_path / "client.pem"]
    with site(tmp_path, seen) as there:
        own = [*there, *cert, "--key", tmp_path / "client.key", "-c", 2, "-r", 50]
        assert_clean(load(*own, "https://shop.test/"))
        assert seen == {"shop.test", "name shop.test"}
        assert "hostname mismatch" in load(*own, "https://other.test/")["reason"]
        assert "give --cert" in load(*there, "-c", 1, "https://shop.test/")["reason"]
        assert_refused(run(PLAIN / "loadgen/c10k-load", *there, *cert, "--key",
                           tmp_path / "shop.test.key", "https://shop.test/"), "no key for")


@pytest.mark.parametrize("verify_mode, has_certificate, words", [
    (ssl.CERT_OPTIONAL, True, "and then reset; check that it trusts --cert"),
    (ssl.CERT_OPTIONAL, False, "and then reset; give --cert and --key"),
    (ssl.CERT_NONE, True, "Connection reset by peer"),
])
def test_a_reset_with_no_alert_points_to_the_certificate_if_one_was_asked_for(
        tmp_path, verify_mode, has_certificate, words):
    for name in ("shop.test", "client"):
        make_certificate(tmp_path, name)
    own = ["--cert", tmp_path / "client.pem", "--key", tmp_path / "client.key"]
    with site(tmp_path, set(), verify_mode, resets=True) as there:
        record = load(*there, *(own if has_certificate else []), "-c", 1, "https://shop.test/")
    assert record["reason"].endswith(words)


def test_an_intermediate_is_an_anchor_and_a_final_dot_is_not_sent(tmp_path):
    for name, signer in (("root", None), ("middle", "root"), ("shop.test", "middle"),
                         ("client", None), ("stranger", None)):
        make_certificate(tmp_path, name, *(["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"]
                                           if signer else []))
    seen = set()
    with site(tmp_path, seen) as there:
        def as_client(name):
            return load(*there, "--ca", tmp_path / "middle.pem", "--cert", tmp_path / f"{name}.pem",
                        "--key", tmp_path / f"{name}.key", "-c", 1, "-r", 50, "https://shop.test./")
        assert_clean(as_client("client"))
        assert seen == {"shop.test.", "name shop.test"}
        assert "--cert" in as_client("stranger")["reason"]
