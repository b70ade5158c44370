"""Each format of requests, as its owner writes it."""
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, strategies

from c10k.config.request_files import reading
from c10k.errors import UsageError

LOG = r'''10.0.0.1 - - [10/Oct/2026:13:55:36 +0000] "GET /orders/1?x=1 HTTP/1.1" 200 12 "-" "a \"b\""
shop:443 10.0.0.1 - bob [10/Oct/2026:13:55:37 +0000] "GET /orders/1?x=1 HTTP/2.0" 304 -
10.0.0.1 - - [10/Oct/2026:13:55:38 +0000] "GET http://other.test/caf\xC3\xA9/{env:HOME} HTTP/1.1" 404 1
10.0.0.1 - "" [10/Oct/2026:13:55:39 +0000] "POST /orders HTTP/1.1" 201 1
10.0.0.1 - - [10/Oct/2026:13:55:40 +0000] "\x16\x03\x01" 400 0 "-" "-"
'''  # noqa: E501
VEGETA = """# a comment
GET http://bob:pw@elsewhere:9090/a?b=c
X-Id: 1
POST http://elsewhere/things
Content-Type: text/plain
@thing.json
"""
SIEGE = """HOST=www.shop.test
$(HOST)/a
/b
http://${HOST}/c POST x=1&y=two words
https://shop.test/d PUT <thing.json
shop.test/e POST -T application/json; {"a": 1}
"""


def entry(url, method="GET", status=200, kind="application/json", **request):
    return {"request": {"method": method, "url": url, "bodySize": -1, **request},
            "response": {"status": status, "content": {"mimeType": kind}}}


HAR = json.dumps({"log": {"version": "1.2", "entries": [
    *(entry(f"https://ads.test/{1 + n % 2}") for n in range(6)),
    entry("https://shop.test/", kind="text/html", headers=[
        {"name": name, "value": value} for name, value in [
            (":authority", "shop.test"), ("Host", "shop.test"), ("cookie", "a=1"),
            ("cookie", "b=2"), ("If-None-Match", "x")]]),
    entry("https://shop.test/login", "POST", 302, postData={
        "mimeType": "application/x-www-form-urlencoded", "params": [{"name": "u", "value": "a b"}]}
    ),
    entry("https://shop.test/upload", "POST", bodySize=9), entry("https://shop.test/x", status=0),
    entry("wss://shop.test/live", status=101)]}}, indent=1)
JSON_LINES = '{"path": "/a", "weight": 2}\n{"Path": "/a"}\n{"path": "/b", "body": {"n": "é"}}\n'


def read(folder, text, headers=()):
    (folder / "thing.json").write_text("{}")
    (folder / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
    summary = reading.read(folder / "file", list(headers), [])
    lines = map(json.loads, Path(reading.copies[summary]).read_text().splitlines())
    return summary, {line["path"]: line for line in lines}


def test_an_access_log(tmp_path):
    summary, sent = read(tmp_path, LOG)
    assert {path: (each["weight"], each.get("status")) for path, each in sent.items()} == {
        "/orders/1?x=1": (2, None), "/caf%C3%A9/%7Benv:HOME}": (1, "2xx,404")}
    assert dict(summary.left_out) == {"writes": 1, "not_plain": 1}
    assert "3 requests, 2 distinct. Left out: 1 malformed" in summary.describe("file")


def logged(*lines):
    return "".join(f'{start} [10/Oct/2026:13:55:36 +0000] "GET {path} HTTP/1.1" {status} 1\n'
                   for start, path, status in lines)


@pytest.mark.parametrize("statuses, right", [
    ([200] * 99 + [502], None), ([503], None), ([200, 200, 404], None), ([429], None),
    ([200, 404, 404], "2xx,404"), ([200, 200, 302], "2xx,302")])
def test_a_recorded_failure_is_not_the_right_answer(tmp_path, statuses, right):
    sent = read(tmp_path, logged(*(("::1 - -", "/", status) for status in statuses)))[1]
    assert sent["/"].get("status") == right


def test_a_live_log_is_read(tmp_path):
    whole = logged(*[(r'httpd.test:80 10.0.0.1 - a\"b', "/", 200)] * 5)
    summary, sent = read(tmp_path, "\0\0" + whole[65:-20])
    assert sent["/"]["weight"] == 3 and summary.left_out == (("unreadable", 2),)


def test_a_log_of_two_virtual_hosts_keeps_one(tmp_path):
    text = logged(("a.test:80 ::1 - -", "/a", 200), ("b.test:443 10.0.0.1 - -", "/b", 200),
                  ("B.test:80 10.0.0.2 - -", "/b", 200))
    summary, sent = read(tmp_path, text)
    assert (list(sent), summary.site, summary.left_out) == (["/b"], "b.test", (("other_site", 1),))
    assert list(read(tmp_path, text, ["Host: a.test:8080"])[1]) == ["/a"]
    clients = logged(("one.test - -", "/a", 200), ('"::1, ::2" ::3 - bob', "/b", 200))
    assert len(read(tmp_path, clients)[1]) == 2


def test_what_a_browser_did_not_send_as_recorded_is_left_out(tmp_path):
    form = {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "n", "value": 7}]}
    summary, sent = read(tmp_path, json.dumps({"log": {"entries": [
        entry("http://a/null", status=None), entry("http://a/form", "POST", postData=form),
        entry("http://a/cached") | {"_fromCache": "disk"},
        entry("http://a/events", kind="text/event-stream"),
        entry("http://a", "CONNECT"), entry("http://a/half", "POST", postData={"text": "\ud83d"}),
        entry("http://a/cut", "POST", postData={"text": "the sta"}, bodySize=9)]}}))
    assert list(sent) == ["/null", "/form"] and sent["/form"]["body"] == "n=7"
    assert dict(summary.left_out) == {"cached": 1, "stream": 1, "no_body": 2, "not_plain": 1}


def test_a_variable_in_a_json_body_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", word := 'a "b" \\1\n')
    sent = read(tmp_path, '{"path": "/", "body": {"text": "{env:WORD}"}}')[1]
    assert json.loads(sent["/"]["body"]) == {"text": word}


def test_vegetas_json_targets(tmp_path):
    target = {"method": "PUT", "url": "http://a/b", "header": {"X": ["1", "2"]}, "body": "AP8="}
    sent = read(tmp_path, json.dumps(target))[1]["/b"]
    assert sent["headers"] == {"X": "1, 2"} and Path(sent["body_file"]).read_bytes() == b"\0\xff"


def test_sieges_escapes_and_comments(tmp_path):
    sent = read(tmp_path, "/odata?\\$top=1  # a comment\n/b POST colour= #1 \\$(x)\n")[1]
    assert list(sent) == ["/odata?$top=1", "/b"] and sent["/b"]["body"] == "colour= #1 $(x)"


JSON = strategies.recursive(
    strategies.sampled_from([None, True, -1, 0.5, 200, 1e999, "", "GET", "http://a/", "\ud800"]),
    lambda inner: strategies.lists(inner, max_size=2) | strategies.dictionaries(
        strategies.sampled_from("name value text params mimeType status content".split()), inner),
    max_leaves=6)
KEYS = "method url headers cookies postData bodySize response header body status weight name"


@given(strategies.sampled_from(KEYS.split()), JSON)
def test_any_value_is_read_or_refused_in_plain_words(tmp_path_factory, key, value):
    har = {"request": {"method": "GET", "url": "http://a/", key: value}, key: value}
    for content in ({"log": {"entries": [har]}}, {"path": "/", key: value},
                    {"url": "/", key: value}):
        try:
            read(tmp_path_factory.getbasetemp(), json.dumps(content))
        except UsageError as refusal:
            assert not re.search(r"class|Error|NoneType|codec|\bstr\b", str(refusal))


def test_vegetas_targets(tmp_path):
    sent = read(tmp_path, VEGETA)[1]
    assert sent["/a?b=c"]["headers"] == {"Authorization": "Basic Ym9iOnB3", "X-Id": "1"}
    assert sent["/things"]["method"] == "POST"
    assert Path(sent["/things"]["body_file"]).read_text() == "{}"


def test_a_list_with_sieges_lines(tmp_path):
    sent = read(tmp_path, SIEGE)[1]
    assert [each["method"] for each in sent.values()] == ["GET", "GET", "POST", "PUT", "POST"]
    assert (sent["/c"]["body"], sent["/e"]["body"]) == ("x=1&y=two words", '{"a": 1}')
    assert [sent[path]["headers"]["Content-Type"].split("/")[1] for path in ("/c", "/d", "/e")] == [
        "x-www-form-urlencoded", "json", "json"]


def test_a_har_keeps_the_site_of_its_page_or_the_one_that_is_named(tmp_path):
    summary, sent = read(tmp_path, HAR)
    assert list(sent) == ["/", "/login"] and sent["/"]["headers"] == {"cookie": "a=1; b=2"}
    assert (sent["/login"]["body"], sent["/login"]["status"]) == ("u=a+b", "2xx,302")
    assert dict(summary.left_out) == {"other_site": 6, "no_body": 1, "unanswered": 1,
                                      "not_plain": 1}
    assert list(read(tmp_path, HAR, ["Host: ads.test"])[1]) == ["/1", "/2"]
    assert read(tmp_path, HAR, ["Cookie: fresh"])[1]["/"]["headers"] is None


def test_json_lines(tmp_path):
    sent = read(tmp_path, JSON_LINES)[1]
    assert sent["/a"]["weight"] == 3
    assert (sent["/b"]["method"], sent["/b"]["body"]) == ("POST", '{"n":"é"}')


@pytest.mark.parametrize("text", [LOG, VEGETA, SIEGE, HAR, JSON_LINES], ids=range(5))
def test_a_file_from_windows_gives_the_same(tmp_path, text):
    saved = "\ufeff\r\n" + text.replace("\n", " \r\n\r\n")
    assert read(tmp_path, saved)[0] == read(tmp_path, text)[0]


def test_a_renewed_credential_leaves_the_load_the_same(tmp_path):
    first, renewed, other = (read(tmp_path, f"GET /a?keyword={x}\nCookie: {token}\n")[0]
                             for token, x in ("a1", "b1", "a2"))
    assert first.digest == renewed.digest != other.digest and first != renewed


@pytest.mark.parametrize("text, words", [
    (LOG + "other\n" * 6, "line 6: it is not in the common"),
    ("/a\nindex.html", "line 2: it needs"),
    ("GET /a\n\nSECRET", "line 3: it is neither"), ("POST /a\n@absent", "line 2: its body's file"),
    ('{"path": "/"}\n{"path": "/", "wieght": 1}', "line 2: 'wieght' is an unknown key"),
    ('{"path": "/", "weight": "SECRET"}', "line 1: weight"), (HAR[:-9], "it is not JSON"),
    ('{"log": {"entries": [{"request": {}}]}}', "entry 1"), ("", "nothing to send"),
    ("/a\n".encode("utf-16"), "not UTF-8"), (b"/a POST caf\xe9", "line 1: it is not UTF-8"),
    ("/$(USER)", "{env:USER}"), ('{"url": "/", "body": "plain text"}', "vegeta"),
    ('{"log": {"entries": [{"request": {"method": "GET", "url": 7}}]}}', "1: request.url has"),
    ('{"path": "/", "body": ' + "[" * 5000, "nested too deeply"),
    ("/\n" * 1_000_001, "the limit is 1,000,000"),
    ("".join(f"/{n}\n" for n in range(100_001)), "line 100001: there are over 100,000")],
    ids=range(17))
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, words):
    with pytest.raises(UsageError) as refusal:
        read(tmp_path, text)
    assert words in str(refusal.value) and "SECRET" not in str(refusal.value)
