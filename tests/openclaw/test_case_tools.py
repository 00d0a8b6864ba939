"""Declaring tools in a case, and the results that they give."""

import pytest

from pytest_openclaw.cases.mistakes import check_case_can_have_tools
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.cases.tools import ToolRunner
from pytest_openclaw.core.errors import NotRun, TrialError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.extensions.experiments.steps import HooksAndJobs
from pytest_openclaw.network.completion import RawToolCall
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.openclaw.versions import TESTED
from pytest_openclaw.run.identity import task_fingerprint
from pytest_openclaw.run.recording import inputs_of
from pytest_openclaw.sandbox.local import LocalBackend
from support.collecting import loaded, refusal

HEAD = "prompt: Go.\nchecks: [{tool_called: add}]\ntools:\n"
PRICE = """\
  - name: price
    parameters: {type: object, properties: {of: {type: string}}, required: [of]}
    when: [{arguments: {of: {contains: jam}}, result: {euros: 3}}]
    result: 412.70
"""
CODE = """
    import calendar, os
    from stock import jars

    def add(count):
        print("Noise.")
        jars.append(count + 0)
        return {"jars": sum(jars), "is_leap": calendar.isleap(2024)}

    def key():
        return os.environ.get("OPENROUTER_API_KEY", "none")

    def leave():
        os._exit(3)
"""


def with_code(project, code=CODE, more=""):
    project.write("cases/core/fruit/tools/calendar.py", code)
    project.write("cases/core/fruit/tools/stock.py", "jars = [1]")
    tools = [
        f"  - {{name: {n}, python: 'tools/calendar.py:{n}'}}\n" for n in ("add", "key", "leave")
    ]
    return loaded(project, HEAD + "".join(tools) + PRICE + more)


def results(case, *calls):
    world = ToolRunner(case.tools, case.path.parent)
    try:
        wait_for(world.start(LocalBackend(TESTED[-1], print), NetworkPolicy()))
        return [wait_for(world.result_of(RawToolCall("", *call))) for call in calls]
    finally:
        wait_for(world.close())


def test_canned_results(project):
    written = ['{"of": "plum jam"}', '{"of": "tea"}', "{}", '{"of": ', "[]"]
    assert results(loaded(project, HEAD + PRICE), *(("price", one) for one in written)) == [
        *('{"euros": 3}', "412.70", "Error: the call lacks of."),
        *["Error: the arguments are not a JSON object."] * 2,
    ]


def test_what_would_reach_the_model_as_mere_text_is_skipped(project):
    case = loaded(project, HEAD + PRICE)
    check_case_can_have_tools(case, TESTED[-1], "gateway")
    changes = {
        "hooks, jobs": {"extensions": (HooksAndJobs(),)},
        "/new": {"turns": (Prompt(prompt="/new"),)},
    }
    for said, change in changes.items():
        with pytest.raises(NotRun, match=said):
            check_case_can_have_tools(case.model_copy(update=change), TESTED[-1], "gateway")
    with pytest.raises(NotRun, match="the driver is cli"):
        check_case_can_have_tools(case, TESTED[-1], "cli")


def test_a_made_up_tool_gives_an_error(project):
    case = loaded(project, HEAD + PRICE)
    assert results(case, ("cost", "{}")) == ["Error: there is no tool named cost."]


@pytest.mark.real
def test_python_keeps_its_state_and_has_no_key(project, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-or-not-for-tools")
    calls = [("add", '{"count": 2}'), ("add", '{"count": "x"}'), ("add", '{"count": 4}')]
    first, wrong, second, key = results(with_code(project), *calls, ("key", "{}"))
    assert (first, second) == ('{"jars": 3, "is_leap": true}', '{"jars": 7, "is_leap": true}')
    assert wrong.startswith("Error: TypeError")
    assert key == "none"


@pytest.mark.real
def test_broken_code_is_an_error_of_the_trial(project):
    with pytest.raises(TrialError, match="The tool leave failed: it ended early"):
        results(with_code(project), ("leave", "{}"))
    with pytest.raises(TrialError, match="the case's tools cannot be loaded"):
        results(with_code(project, CODE + "    import no_such_module\n"))
    with pytest.raises(TrialError, match="imports no_such_module, which the sandbox lacks"):
        results(with_code(project, CODE + "    def key(): import no_such_module\n"), ("key", "{}"))


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ("  add: {result: 1}", "tools should be a list"),
        ("  - {name: add}", ":4: add needs either a result or a python function"),
        ("  - {name: add, result: 1}\n  - {name: add, result: 2}", ":5: two tools are named add"),
        ("  - {name: add, reslt: 1}", "Did you mean 'result'?"),
        ("  - {name: add, result: 1, parameters: {x: string}}", "should be a JSON Schema"),
        ("  - {name: add, result: 1, parameters: {type: object, required: [x]}}", "among the prop"),
        ("  - {name: add, python: 'gone.py:add'}", ":4: gone.py cannot be read"),
        ("  - {name: add, python: '../x.py:add'}", "must be in the case's folder"),
    ],
)
def test_a_bad_tool_is_refused(project, tools, said):
    assert said in refusal(loaded, project, HEAD + tools)


def test_each_change_to_the_tools_is_another_task(project):
    prints = [task_fingerprint(with_code(project)) for _ in range(2)]
    case = with_code(project)
    project.write("cases/core/fruit/tools/stock.py", "jars = [2]")
    prints.append(task_fingerprint(case))
    prints.append(task_fingerprint(with_code(project, more="openclaw_tools: false")))
    prints.append(task_fingerprint(with_code(project, more="    description: In euros.")))
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4


def test_a_recording_is_stale_when_the_model_would_be_told_otherwise(project):
    texts = [PRICE, PRICE.replace("412.70", "1"), PRICE + "    description: In euros."]
    same, other_result, described = (inputs_of({}, {}, loaded(project, HEAD + t)) for t in texts)
    assert same == other_result != described
