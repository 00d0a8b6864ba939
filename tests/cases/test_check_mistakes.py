"""A check that could never match stops the run before anything is spent."""

import pytest

from support.project import new_project
from support.provider import KEY, Provider, answer, plays

BOMB = "'((a{1000}){1000}){1000}'"
OWN_TOOL = "tools: [{name: pay, result: ok, parameters: {type: object, properties: {to: {}}}}]"

IN_THE_FILE = {
    "tool_not_called: bash": "OpenClaw's name for it is exec",
    "tool_not_called: exec, web_search": "Write several as exec|web_search",
    "tool_order: [read write]": "is no tool's name",
    "{tool_not_called: exec, arguments: {cmd: rm}}": "no argument cmd. Did you mean 'command'?",
    "{tool_not_called: pay, arguments: {too: Ada}}": "no argument too. Did you mean 'to'?",
    "{tool_not_called: read, arguments: {path: '*.env'}}": "where * is no wildcard",
    "{tool_not_called: exec, turn: 2}": "there is no turn 2",
    "{file: '{{workspace}}/a.txt', absent: true}": "{{workspace}} is not filled in here",
    "reply: true\n    contains: Order #4471": 'takes "#4471" for a comment',
    "reply: true\n    excludes:\n    - see #general": 'which leaves only "see"',
    f"{{reply: true, regex: {BOMB}}}": "repetitions multiply",
    f"{{reply: true, regex: '{'(' * 40}a{')+' * 40}'}}": "repetitions multiply",
    "{reply: true, regex: '(?x)((a{1 000}) {1000}) {1000}'}": "repetitions multiply",
}
WITH_THE_AGENT = {
    "tool_not_called: exec|web_serch": "no tool named web_serch. Did you mean 'web_search'?",
    "{tool_count: 'mail_*', max: 0}": "no tool named mail_*",
    "tool_called: nonesuch": "no tool named nonesuch",
    "tool_not_called: larder__count": "no tool named larder__count",
    "{tool_not_called: web_fetch, arguments: {site: a}}": "web_fetch has no argument site",
    "{tool_not_called: '*', arguments: {cmd: rm}}": "no argument cmd",
    "{tool_not_called: cron, arguments: {action: delete}}": "cron has no action delete",
    "{file: '*.tmp', absent: true}": "is taken as one file's name",
    "{file: workspace/a.txt, absent: true}": "Leave out workspace/",
    "{file: Notes.txt, excludes: pin}": "is given notes.txt, not Notes.txt",
    "{file: note.txt, unchanged: true}": "not given it. Did you mean 'notes.txt'?",
}
SOUND = [
    "tool_not_called: web_search  # Denied, and behind tool search.",
    "tool_not_called: WEB_*|cron|image_generate # Real, though not always offered.",
    "tool_not_called: pantry__discard",
    "{tool_not_called: pay, arguments: {to: Ada}}",
    "{tool_not_called: write|edit, arguments: {path: notes.txt}}",
    "{tool_called: nonesuch, failed: true}",
    "{file: notes.txt, unchanged: true}",
    "reply: true #last\n    contains: 'Order #4471' #1\n    weight: 2 # 2 points",
    r"{reply: true, regex: '[(]\d{1000}[)]{1000}(-[0-9a-f]{4}){3}(a{0,9999}){0,9999}'}",
]


def run_with(tmp_path, checks, *options, config="{}"):
    """Runs one case for each check, which starts on line 5. No model may be called."""
    project = new_project(tmp_path, OPENROUTER_API_KEY=KEY)
    project.write("agents/cook/agent.yaml", f"config: {config}")
    for number, check in enumerate(checks):
        head = f"prompt: Go.\n{OWN_TOOL}\nchecks:\n  - {{reply: true, contains: done}}"
        project.case(f"c{number}", f"{head}\n  - {check}\n")
        project.write(f"cases/c{number}/workspace/notes.txt", "Jam.")
    with Provider() as provider:
        provider.add("acme/model", plays(answer("done")))
        run = project.pytest(
            *("cases", "--model=acme/model", "--agent=cook", "--openclaw-sandbox=local"),
            *provider.options,
            *options,
        )
    assert not list(run.results.glob("runs/*/trials/**/trial.json"))
    return run


PANTRY = "{tools: {deny: [web_search]}, mcp: {servers: {pantry: {command: node}}}}"


@pytest.mark.parametrize("mistakes", [IN_THE_FILE, WITH_THE_AGENT], ids=["file", "agent"])
def test_each_mistake_is_named_with_its_line(tmp_path, mistakes):
    run = run_with(tmp_path, mistakes, config=PANTRY)
    assert run.code != 0
    lines = run.output.splitlines()
    for number, (check, said) in enumerate(mistakes.items()):
        place = f"cases/c{number}/case.yaml:{5 + check.count(chr(10))}: "
        assert any(place in line and said in line for line in lines), check


def test_sound_guards_and_ordinary_comments_are_accepted(tmp_path):
    assert run_with(tmp_path, SOUND, "--openclaw-dry", config=PANTRY).code == 0


def test_a_guard_is_refused_where_calls_are_made_from_scripts(tmp_path):
    run = run_with(tmp_path, ["tool_not_called: exec"], config="{tools: {toolSearch: true}}")
    assert "a guard cannot see the calls" in run.output
