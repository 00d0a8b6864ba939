"""A small scenario in ClawArena's layout on real OpenClaw, whose tools read its sessions."""

import json
import re

import pytest

from support.clawarena import choice, task, transcript, write_data_set
from support.project import new_project
from support.provider import KEY, Provider, answer, use, user_text

pytestmark = pytest.mark.real

MODEL = "maker/picker-1"
READ = ("sessions_history", {"sessionKey": "ana"})
ROUNDS = [choice("q1"), task("q2", "grep -q fig jam.txt", update_ids=[1]), choice("q3", "B")]
UPDATES = {
    "upd1": {
        "type": "session",
        "dir": "u",
        "files": [{"name": "ana.jsonl", "action": "append"}, "rui.jsonl"],
    }
}
SESSIONS = {
    "talk": ["You keep an orchard.", "Understood."],
    "ana": ["The plums are ripe.", "Noted."],
    "rui": ["Sell the quinces.", "I will."],
}
CALLS = {
    "q1": [("sessions_list", {}), READ],
    "q2": [
        READ,
        (READ[0], {"sessionKey": "rui"}),
        ("write", {"path": "jam.txt", "content": "fig"}),
    ],
    "q3": [],
}


def scripted():
    left = {name: list(calls) for name, calls in CALLS.items()}

    def model(request):
        asked = re.findall(r"<(q\d)>", user_text(request))
        if not (request.get("tools") and asked and left[asked[-1]]):
            return answer(r"\bbox{A}")
        tool, arguments = left[asked[-1]].pop(0)
        is_offered = any(one["function"]["name"] == tool for one in request["tools"])
        return use(tool, **arguments) if is_offered else use("tool_call", id=tool, args=arguments)

    return model


@pytest.fixture(
    scope="module",
    params=[
        "2026.9.6",
        *(pytest.param(one, marks=pytest.mark.extended) for one in ("2026.6.11", "2026.4.15")),
    ],
)
def ran(tmp_path_factory, request):
    project = new_project(tmp_path_factory.mktemp("clawarena"), OPENROUTER_API_KEY=KEY)
    write_data_set(project, {"harvest": ROUNDS}, UPDATES, SESSIONS)
    project.write("data/orchard/openclaw/u/ana.jsonl", transcript("So are the figs."))
    project.write("data/orchard/openclaw/u/rui.jsonl", transcript("Keep them after all."))
    with Provider() as provider:
        provider.add(MODEL, scripted())
        options = [*provider.options, f"--model={MODEL}", "--openclaw-sandbox=local"]
        result = project.pytest("data", *options, f"--openclaw-version={request.param}")
    calls = [one for call in result.trajectory()["calls"] for one in call["tool_calls"]]
    return result.record(), [one["result"] for one in calls], provider.requests


def test_the_rounds_continue_the_main_session_with_feedback(ran):
    record, _, requests = ran
    assert [step["passed"] for step in record["grade"]["steps"]] == [True, True, False]
    last = json.dumps([one for one in requests if one.get("tools")][-1]["messages"])
    said = ["keep an orchard", "Understood.", "<q1>", "Right in q1.", "Good q2.", "Option B is"]
    places = [last.index(text) for text in said]
    assert places == sorted(places)


def test_the_session_tools_see_the_other_sessions_as_the_updates_leave_them(ran):
    listing, before, added_to, replaced, _ = ran[1]
    assert all(text in listing for text in ("agent:main:ana", "agent:main:rui", "slack"))
    assert ("plums are ripe" in before, "the figs" in before) == (True, False)
    assert added_to.index("plums are ripe") < added_to.index("the figs")
    assert ("after all" in replaced, "quinces" in replaced) == (True, False)
