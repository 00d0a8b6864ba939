import asyncio

import pytest

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.network.relay import AttemptContext
from pytest_openclaw.network.script import ScriptedModel
from support.relay import SYSTEM, chat_request


@pytest.fixture
def reference(tmp_path):
    def reference(*moves):
        path = tmp_path / "case.yaml"
        listed = "".join(f"  - {move}\n" for move in moves)
        path.write_text(f"prompt: Hello\njudge: It is right.\nreference:\n{listed}")
        return load_case(path, BUILT_IN).reference

    return reference


def test_each_sub_agent_gets_its_own_moves_whoever_asks_first(reference):
    moves = reference(
        "sessions_spawn: {task: Count}",
        "sub_agent: [reply: Seven]",
        'sessions_spawn: {task: "Count {{site}}"}',
        "sub_agent: [reply: Eight]",
        "reply: They disagree",
    )
    scene = AttemptContext()
    script = ScriptedModel(moves, scene.fill_in)
    scene.places.update(site="again", workspace="/work")  # As late as in a trial.

    def said_to(message):
        request = chat_request([SYSTEM, {"role": "user", "content": message}])
        return asyncio.run(script.answer(request, None, lambda _: None)).text

    assert [said_to("Hello"), said_to("Hello")] == ["", ""]
    assert said_to("[Subagent Task]\n\nCount again\n\nBegin.") == "Eight"
    assert said_to("The task Count is under way") == "They disagree"
    assert said_to("[Subagent Task]\n\nCount\n\nBegin.") == "Seven"


@pytest.mark.parametrize(
    ("moves", "said"),
    [
        (["sub_agent: [reply: Seven]"], "must follow a sessions_spawn"),
        (["sessions_spawn: {label: Count}", "sub_agent: [reply: Seven]"], "with a task"),
        (["sessions_spawn: {task: Count}", "sub_agent: [reply: Seven]"] * 2, "of its own"),
        (["sessions_spawn: {task: Count}", "sub_agent: [ls: {}]"], "ends with a reply"),
        (["sessions_spawn: {task: Count}", "sub_agent: Seven"], "a list of moves"),
    ],
)
def test_a_misplaced_sub_agent_is_refused(reference, moves, said):
    with pytest.raises(InputError, match=rf"case.yaml:\d: .*{said}"):
        reference(*moves, "reply: Done")
