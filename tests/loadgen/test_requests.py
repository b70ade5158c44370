"""c10k-load --requests: what is sent, the routes, and the checks of the replies."""
import json
import shlex

import pytest

from harness import ASAN, PLAIN, assert_clean, assert_refused, load, run, with_trait


def write(path, *requests):
    path.write_text("".join(json.dumps(each) + "\n" for each in requests))
    return ["--requests", path, "-c", 4]


def routes_of(record):
    return {each["name"] or f"{each['method']} {each['path']}": each
            for each in record["by_request"]}


def test_each_request_is_sent_as_written_and_only_to_the_given_server(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUEST_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("TOKEN", "s3cret-value")
    (tmp_path / "photo").write_bytes(b"\0\xff")
    options = write(
        tmp_path / "r", {"path": "http://elsewhere.invalid:9/a b?q=é#part"},
        {"path": "/b", "method": "put", "body_file": "photo", "headers": {"X-A": "{env:TOKEN}"}},
        {"path": "/c", "body": {"n": 1}, "name": None})
    with with_trait("none") as server:
        record = load(*options, "-r", 200, "-H", "X-A: common", server.url(), build=ASAN)
    assert_clean(record)
    sent, host = (tmp_path / "log").read_bytes(), f"Host: {server.address}\r\n".encode()
    assert b"GET /a%20b?q=%C3%A9 HTTP/1.1\r\nX-A: common\r\n" + host in sent
    assert (b"PUT /b HTTP/1.1\r\nX-A: s3cret-value\r\n" + host + b"Content-Length: 2\r\n\0\xff"
            in sent)
    assert b"application/json\r\n" + host + b'Content-Length: 7\r\n{"n":1}' in sent
    assert "s3cret" not in json.dumps(record) and b"elsewhere" not in sent


def test_routes_fold_ids_and_take_the_rare_ones_together(tmp_path):
    ids = ["17", "order-7", "0b5a1c2e-9f3d-4c1a-8e7b-5d6f7a8b9c0d", "9f86d081"]
    options = write(tmp_path / "r", *({"path": f"/v2/orders/{each}?x=1", "weight": 100}
                                      for each in ids),
                    {"path": "/i18n/12.json", "weight": 100}, {"path": "/x", "name": "checkout"},
                    {"path": "/rare"}, {"path": "/rarer"}, {"path": "/rarer"})
    with with_trait("none") as server:
        record = load(*options, "-r", 2000, server.url())
    routes = routes_of(record)
    assert {name: each["weight"] for name, each in routes.items()} == {
        "GET /v2/orders/{id}": 400, "GET /i18n/{id}.json": 100, "checkout": 1, "other routes": 3}
    assert sum(each["scheduled"] for each in routes.values()) == 600
    assert 440 < routes["GET /v2/orders/{id}"]["scheduled"] < 510


@pytest.mark.parametrize("kept, folded", [
    (["users", "getUsers", "API", "oauth2", "v10", "i18n", "my-cart", "index.html"], []),
    ([], ["name@example.org", "Sec1ret", "xKqPzLmW", "SECRETS", "a%20b", "a" * 21, "{env:HOME}"])])
def test_a_route_has_only_plain_words(tmp_path, kept, folded):
    options = write(tmp_path / "r", *({"path": f"/a/{each};id=1/b"} for each in kept + folded))
    with with_trait("none") as server:
        routes = routes_of(load(*options, "-r", 200, server.url()))
    assert set(routes) == {f"GET /a/{each}/b" for each in kept or ["{id}"]}


def test_each_request_has_its_own_statuses(tmp_path):
    with with_trait("shop") as server:
        assert_clean(load(*write(tmp_path / "r", {"path": "/"}, {"path": "/gone", "status": 404}),
                          "-r", 100, server.url()))
        wrong = load(*write(tmp_path / "r", {"path": "/", "status": [301, "4xx"]}), server.url())
        assert "status 200, and its file gives it another" in wrong["reason"]
        options = write(tmp_path / "r", {"path": "/"}, {"path": "/gone"})
        remedy = load(*options, server.url())["reason"].partition("use ")[2].split()
        assert_clean(load(*options, *remedy, server.url()))


def test_replies_that_vary_are_found_and_told(tmp_path):
    options = write(tmp_path / "r", *({"path": path} for path in ("/count", "/second", "/")))
    with with_trait("shop") as server:
        record = load(*options, "-r", 100, "--warmup", "1.1s", server.url(), build=ASAN)
    assert_clean(record)
    assert sorted(record["varying"]) == ["GET /count", "GET /second"]


def test_one_that_varies_leaves_the_checks_of_the_rest_on(tmp_path):
    options = write(tmp_path / "r", {"path": "/count"}, {"path": "/turns-bad/1"},
                    {"path": "/turns-bad/2"})
    with with_trait("shop") as server:
        record = load(*options, "-r", 500, "-d", "1s", server.url(), build=ASAN)
    assert record["status"] == "failed" and record["varying"] == ["GET /count"]
    assert routes_of(record)["GET /count"]["failed"] == 0
    with with_trait("shop") as server:
        remedy = shlex.split(record["reason"].partition("use ")[2])
        assert_clean(load(*options, "-r", 500, "-d", "1s", *remedy, server.url()))


@pytest.mark.parametrize("line, words", [
    ("GET /", "not one JSON object"), ('{"url": "/"}', "It needs path"), ('{"path": "a"}', "/"),
    ('{"path": "/", "weight": 0}', "weight"), ('{"path": "/", "status": 99}', "status"),
    ('{"path": "/", "headers": {"A": "SECRET\\r\\nB: c"}}', "one line"),
    ('{"path": "/", "body": "abc", "headers": {"Content-Length": "1"}}', "Content-Length"),
    ('{"path": "/", "body_file": "absent"}', "cannot read")])
def test_a_bad_line_is_named_by_its_number(tmp_path, line, words):
    (tmp_path / "r").write_text('\ufeff{"path": "/"}\r\n\r\n' + line)
    done = run(PLAIN / "loadgen/c10k-load", "--requests", tmp_path / "r", "http://127.0.0.1:1/")
    assert_refused(done, "line 3", words)
    assert "SECRET" not in done.stderr


def test_the_limits_and_the_files_are_kept(tmp_path):
    def refusal(*requests, more=()):
        return run(PLAIN / "loadgen/c10k-load", *write(tmp_path / "r", *requests), *more,
                   "http://127.0.0.1:1/")
    assert_refused(refusal(*({"path": f"/{n}"} for n in range(100_001))), "100,000 distinct")
    (tmp_path / "b").write_bytes(bytes(16 << 20))
    assert_refused(refusal(*({"path": f"/{n}", "body_file": "b"} for n in range(17))), "256 MiB")
    assert_refused(refusal({"path": "/", "body_file": "b"}, more=["--json", tmp_path / "b"]),
                   "also an input")
