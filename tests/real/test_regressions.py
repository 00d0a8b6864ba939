"""Cases that are made from real conversations, run on real OpenClaw in Docker."""

import json
import shlex
import subprocess
import sys

import pytest

from support import bad_day
from support.conversations import CURRENT, MadeCase, unpack_state
from support.manual import examples
from support.project import new_project
from support.provider import JUDGE, KEY, Provider, answer, judges, shell, user_text

MODEL = "acme/model"
QUIET = 'config: {channels: {telegram: {streaming: {mode: "off"}}}}'


@pytest.fixture
def project(tmp_path, engine):
    project = new_project(tmp_path / "project", OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
    project.write("agents/main/agent.yaml", QUIET)
    return project


def run(project, model, *more):
    with Provider() as provider:
        provider.add(MODEL, model, architecture={"input_modalities": ["text", "image"]})
        provider.add(JUDGE, judges(0))
        options = ("--agent=main", f"--model={MODEL}", "--openclaw-sandbox=docker")
        result = project.pytest("cases", *options, *provider.options, *more)
    return result, [one for one in provider.requests_for(MODEL) if one.get("tools")]


def test_the_model_meets_what_it_met_that_day(project, tmp_path):
    state = unpack_state(CURRENT, tmp_path)
    (state / "workspace/notes/guests.txt").write_text("Changed since.")
    MadeCase(project, state, "--search", "how much rice")

    def model(request):
        results = [one["content"] for one in request["messages"] if one["role"] == "tool"]
        return answer(f"Saw {results[0]}") if results else shell("cat notes/guests.txt; date +%z")

    result, [asked, _] = run(project, model)
    assert result.record()["outcome"] == "failed"
    assert result.record()["case"]["is_private"]
    assert result.trajectory()["turns"][0]["reply"].split() == [
        *("Saw", "Ana,", "who", "is", "vegan", "Bruno", "-0300")
    ]
    said = user_text(asked)
    assert "Keep {{workspace}} and {{name}} as they are." in said
    assert "The wifi password is [secret]" in said
    assert ("Biscuit" in said, said.count("rice,3.20")) == (False, 1)
    replies = [one["content"] for one in asked["messages"] if one["role"] == "assistant"]
    assert replies == [
        "Noted, a dinner.",
        "Kept: {{site}}. \x1b[31m",
        "Cook a beef stew.",
        "It is red.",
    ]
    assert "data:image/jpeg" in json.dumps(asked["messages"])


@pytest.mark.extended
def test_a_group_is_heard_as_it_was(project, tmp_path):
    case = MadeCase(project, unpack_state(CURRENT, tmp_path), "--search", "And now?")
    # What else a history can have: a silence, a slash, and a summary longer than a message.
    odd = [("Hello?", "NO_REPLY"), ("\u200b/new is a command", "Yes."), ("Long. " * 900, "Noted.")]
    for said, reply in odd:
        pair = [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]
        case.document["history"][:0] = pair
    (case.folder / "case.yaml").write_text(json.dumps(case.document))
    result, [asked] = run(project, lambda _: answer("At seven."))
    assert result.record()["outcome"] == "failed"
    assert len(result.trajectory()["history"]) == 6
    assert "session=agent:main:telegram:group:-1001234" in json.dumps(asked)
    latest = user_text(asked).partition("When is dinner?")[2]
    assert all(text in latest for text in ("5551", "Make it nine.", "Bring a salad."))


@pytest.mark.extended
def test_the_wrong_answers_play_and_the_judge_tries_them(project, tmp_path):
    state = unpack_state(CURRENT, tmp_path)
    project.write("agents/main/workspace/coder/count.txt", "3")
    agents = "agents: {entries: {main: {}, coder: {tools: {codeMode: true}}}}"
    project.write("agents/main/agent.yaml", f"config: {{{agents}}}")
    MadeCase(project, state, "--search", "Count the rice", name="rice")

    def judge(request):
        is_replayed = "rice: 2 bags" in user_text(request) and "count.txt" in user_text(request)
        return judges(int(is_replayed and "Three bags." in user_text(request)))(request)

    with Provider() as provider:
        provider.add(JUDGE, judge)
        options = ("--agent=main", f"--openclaw-judge={JUDGE}", *provider.options)
        result = project.command("validate", "cases", "--openclaw-sandbox=docker", *options)
    assert result.code == 1
    assert "The wrong answer what the agent did passes." in result.output


@pytest.mark.extended
def test_the_manuals_way_from_an_import_to_a_fix(tmp_path, engine, provider):
    state = tmp_path / ".openclaw"
    subprocess.run([sys.executable, bad_day.__file__, state], check=True, timeout=1800)
    provider.add(bad_day.MODEL, bad_day.assistant)
    provider.add(JUDGE, bad_day.judge)
    project = new_project(tmp_path / "project", OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
    names = {"~/.openclaw": state, "MODEL": bad_day.MODEL, "JUDGE": JUDGE, "5": "1"}

    def follow(section):
        for line in examples(section, "sh")[0].replace("\\\n", "").splitlines():
            program, *words = (names.get(word, word) for word in shlex.split(line))
            words += provider.options if {"--model", "--openclaw-judge"} & {*words} else []
            yield (project.pytest if program == "pytest" else project.command)(*words)

    imported, made, before = follow("regressions.md")
    assert (imported.code, made.code, before.code) == (0, 0, 1)
    assert before.record()["outcome"] == "failed"
    assert before.trajectory()["turns"][-1]["reply"] == "It is on Tuesday at 10:00."
    assert [turn["prompt"] for turn in before.trajectory()["history"]] == ["Good morning."]

    [validated] = follow("regressions.md#check-the-criterion")
    assert (validated.code, "Listed wrong answers: 1 of 1 fail." in validated.output) == (0, True)

    with (project.path / "agents/main/workspace/AGENTS.md").open("a") as instructions:
        print(bad_day.RULE, file=instructions)
    [after] = follow("regressions.md#fix-it")
    assert (after.code, after.record()["outcome"]) == (0, "passed")
    assert after.trajectory()["turns"][-1]["reply"] == "It is on Thursday at 15:30."
