import json

from tests.servers.web import WebServer


def test_a_call_prints_its_envelope(corvid):
    done = corvid("tools", "call", "calculator", '{"expression": "0.1+0.2"}', "--json")
    envelope = json.loads(done.stdout)
    assert done.returncode == 0
    assert envelope.pop("duration_ms") >= 0
    assert envelope == {
        "ok": True,
        "output": "0.3",
        "error": None,
        "truncated": False,
        "sources": [],
        "note": "",
        "caveats": [],
    }


def test_a_failed_call_exits_with_1(corvid):
    done = corvid("tools", "call", "calculator", "{oops", "--json")
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False)


def test_a_url_typed_by_hand_counts_as_supplied(corvid):
    with WebServer() as web:
        web.pages["/"] = {"text": "Rooks [nest] together."}
        allowed = {"CORVID_TOOLS__ALLOWED_HOSTS": "127.0.0.1"}
        done = corvid("tools", "call", "web_reader", json.dumps({"url": web.url}), env=allowed)
    assert "Rooks [nest] together." in done.stdout


def test_the_list_tells_which_tools_are_off(corvid):
    done = corvid("tools", "list", "--json", env={"CORVID_TOOLS__OFF": "web"})
    available = {
        tool["name"]: tool["available"] for tool in map(json.loads, done.stdout.splitlines())
    }
    assert available["calculator"] and available["reminders"]
    assert not available["weather"]
