"""run, versus and capacity with a user's own requests and protocols."""
import json
import sys

import pytest

from harness import CHAT, ROOT, SAY, assert_refused, c10k, chat_environment, trials

MOCK = f"{sys.executable} {ROOT / 'tests/mock_traits.py'}"
BRIEFLY = ["--connections", 4, "--duration", "300ms", "--repeats", 1, "--models", "epoll-lt"]


def write_har(path, cookie):
    path.write_text(json.dumps({"log": {"entries": [
        {"request": {"method": "GET", "url": f"https://shop.test{target}",
                     "headers": [{"name": "Cookie", "value": f"s={cookie}"}]}}
        for target in ("/orders/1?token=QUERY-SECRET", "/orders/2", "/second")]}}))


@pytest.mark.slow
def test_the_gate_takes_a_recording_and_stores_none_of_its_secrets(tmp_path):
    write_har(tmp_path / "shop.har", "COOKIE-SECRET")
    (tmp_path / "load.ini").write_text("[experiment]\nrequests = shop.har\nrate = 200\n")
    done = c10k("versus", tmp_path / "load.ini", f"a={MOCK} shop {{port}}",
                f"b={MOCK} complains {{port}}", "--budget", "2s", "--fail-on-regression",
                "--out", tmp_path / "out", timeout=240)
    assert done.returncode == 1 and "as a HAR: 3 requests to shop.test" in done.stderr
    own = [each for each in trials(tmp_path / "out") if each["model"] == "a"]
    assert [each["path"] for each in own[0]["by_request"]] == ["/orders/{id}", "/second"]
    assert all(each["status"] != "failed" for each in own)
    assert "Replies to GET /second vary" in (tmp_path / "out/report.md").read_text()
    stored = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(b"SECRET" in each for each in [*stored, done.stdout.encode()])


@pytest.mark.slow
def test_a_changed_file_is_not_resumed(tmp_path):
    (tmp_path / "urls").write_text("/\n/bytes/10\n")
    command = ["run", *BRIEFLY, "--requests", tmp_path / "urls", "--out", tmp_path / "out"]
    assert c10k(*command).returncode == 0 and c10k(*command, "--resume").returncode == 0
    (tmp_path / "urls").write_text("/\n/bytes/11\n")
    refused = c10k(*command, "--resume")
    assert refused.returncode == 2 and "experiment differs" in refused.stderr
    assert_refused(c10k(*command, "--path", "/x"), "chooses the path")


@pytest.mark.slow
def test_a_chat_server_is_measured_from_an_experiment_file(tmp_path):
    (tmp_path / "chat.ini").write_text(
        f"[experiment]\npush = websocket\npath = /chat\nconnections = 5\nrate = 20\nrepeats = 1\n"
        'duration = 500ms\nsubscribe = {"type": "join", "room": "a #1", "token": "SECRET"}\n'
        f"publish_message = {SAY[1]}\npublish_on_socket = yes\n"
        f"[server chat]\ncommand = node {CHAT} none {{port}}\n")
    done = c10k("run", tmp_path / "chat.ini", "--out", tmp_path / "out", env=chat_environment())
    [record] = trials(tmp_path / "out")
    assert record["deliveries"]["received"] == record["deliveries"]["expected"] > 0, done.stderr
    assert "SECRET" not in (tmp_path / "out/environment.json").read_text()
