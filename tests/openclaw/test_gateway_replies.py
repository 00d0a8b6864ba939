import pytest

from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.openclaw.gateway import ReplyTracker

WARNING = "⚠️ 🛠️ `run make` failed"


def final(text):
    return "chat", {"state": "final", "message": {"content": [{"type": "text", "text": text}]}}


def said(text):
    return "agent", {"stream": "assistant", "data": {"text": text}}


def phase(name, **data):
    return "agent", {"stream": "lifecycle", "data": {"phase": name, **data}}


@pytest.mark.parametrize(
    ("events", "outcome"),
    [
        (
            [said("Wait."), said("It is"), said("It is 4."), final("Wait.It is 4.")],
            ("It is 4.", None),
        ),
        ([said("It is"), final("It is 4.")], ("It is 4.", None)),
        ([said("Mended."), final("Mended."), final(WARNING)], ("Mended.", None)),
        ([said(WARNING), final(WARNING)], (WARNING, None)),
        ([phase("error", error="Connection error.")], ("", "Connection error.")),
        ([phase("error", error="Too long."), phase("start"), phase("end")], ("", None)),
    ],
)
def test_an_older_gateway_gives_what_a_newer_one_would(events, outcome):
    replies = ReplyTracker()
    replies.expect("ours")
    for event, payload in events:
        replies.hear(event, {"sessionKey": "ours", **payload})
    event, payload = final("A sub-agent's reply.")
    replies.hear(event, {"sessionKey": "another", **payload})
    assert replies.take("ours", {"status": "ok"}, is_older=True) == TurnResult(*outcome)


def test_a_run_is_running_until_it_ends_fails_or_is_aborted():
    replies = ReplyTracker()
    for run, names in {"a": "start end", "b": "start error", "c": "start fallback"}.items():
        for event, payload in map(phase, names.split()):
            replies.hear(event, {"runId": run, "sessionKey": f"of {run}", **payload})
    assert replies.running == {"c": "of c"}
    replies.hear("chat", {"runId": "c", "state": "aborted"})
    assert replies.running == {}
