"""Options from the command line and from each kind of configuration file."""

import json

import pytest

from pytest_openclaw.cli import main
from support.project import CHECKOUT

OWNER = """
    def pytest_addoption(parser):
        parser.addoption("--model")
        parser.addini("openclaw_theirs", "Not a misspelling.")
"""
TOML = """
openclaw_model = ["noop", "a/b"]
openclaw_trials = 2
openclaw_budget = 1.5
openclaw_prices = [0.3, 1]
openclaw_images = true
openclaw_resume = true
openclaw_out = "out"
"""
INI = """[pytest]
openclaw_model =
    noop
    a/b
openclaw_trials = 2
openclaw_budget = $1.50
openclaw_prices = 0.3,1
openclaw_images = yes
openclaw_resume = true
openclaw_out = out
"""
FILES = {
    "ini": ("pytest.ini", INI),
    "ini_options": ("pyproject.toml", "[tool.pytest.ini_options]" + TOML),
    "native": ("pyproject.toml", "[tool.pytest]" + TOML),
    "native text": ("pytest.toml", "[pytest]" + TOML.replace('["noop", "a/b"]', '"noop,a/b"')),
}


@pytest.fixture(autouse=True)
def _one_case(project):
    project.case("core/fruit")


def labels(collected):
    return [planned.contestant.label for planned in collected.plan]


def configure(project, name, content):
    (project.path / "pytest.ini").unlink()
    project.write(name, content)


@pytest.mark.parametrize(
    "args",
    [
        ["--model", "noop", "--model", "a/b"],
        ["--model=noop, a/b"],
        ["--openclaw-model=noop", "--model=a/b"],
        ["@arguments.txt"],
    ],
    ids=str,
)
def test_ways_to_name_models(project, args):
    project.write("arguments.txt", "--model=noop,a/b")
    assert labels(project.collect(*args)) == ["noop", "a/b"]


def test_short_names_in_addopts(project, monkeypatch):
    project.write("pytest.ini", "[pytest]\naddopts = --model noop")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--trials 2")
    assert labels(project.collect("--model=a/b")) == ["noop", "a/b"] * 2


@pytest.mark.parametrize("owner", ["conftest.py", "theirs.py"])
def test_someone_elses_model_option_stays_theirs(project, owner):
    project.write(owner, OWNER)
    project.write("pytest.ini", "[pytest]\npythonpath = .\nopenclaw_theirs = 1")
    plugin = ["-p", "theirs"] if owner == "theirs.py" else []
    collected = project.collect(*plugin, "--model=juju", "--openclaw-model=noop", "--trials=2")
    assert labels(collected) == ["noop", "noop"]
    assert collected.config.getoption("model") == "juju"


@pytest.mark.parametrize(("name", "content"), FILES.values(), ids=FILES)
def test_configuration_files(project, monkeypatch, name, content):
    configure(project, name, content)
    monkeypatch.chdir(project.path / "cases")
    collected = project.collect("-W", "error", "--strict-config")
    run, who = collected.options.run, collected.options.contestants[1]
    assert labels(collected) == ["noop", "a/b"] * 2
    assert (run.budget, run.resume, run.out) == (1.5, True, project.path / "out")
    assert (who.prices.input, who.prices.output, who.images) == (0.3, 1, True)


def test_the_command_line_wins_and_its_paths_start_from_the_shell(project, monkeypatch):
    project.write("pytest.ini", INI)
    monkeypatch.chdir(project.path / "cases")
    collected = project.collect("--model=c", "--trials=1", "--openclaw-out=o", "--agent=../mine")
    assert labels(collected) == ["c"]
    assert collected.options.run.out == project.path / "cases/o"
    assert collected.plan[0].contestant.agent == str(project.path / "mine")


@pytest.mark.parametrize("name", ["html", "my agent"])
def test_an_agents_name_is_not_taken_for_a_path(project, name):
    assert project.collect(f"--agent={name}").plan[0].contestant.agent == name


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--openclaw-budgte=5"], "no option --openclaw-budgte. Did you mean '--openclaw-budget'?"),
        (["--openclaw-api-key=sk-madeup"], "Did you mean '--openclaw-api-key-env'?"),
        (["--trials=x"], '--openclaw-trials should be a whole number, not "x".'),
        (["--openclaw-out="], "--openclaw-out is empty."),
        (["-o", "openclaw_trials=x"], "-o openclaw_trials should be a whole number"),
    ],
    ids=str,
)
def test_a_wrong_option(project, args, message):
    collected = project.collect(*args)
    assert collected.code == pytest.ExitCode.USAGE_ERROR
    assert message in collected.output
    assert "sk-madeup" not in collected.output


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("pytest.ini", "openclaw_budgte = 5", "is not a setting. Did you mean 'openclaw_budget'?"),
        ("pytest.ini", "openclaw_budget = five", 'should be a number, not "five".'),
        ("pytest.ini", "openclaw_resume = maybe", "should be true or false."),
        ("pytest.ini", "openclaw_thinking = hihg", "should be 'off', "),
        ("pytest.toml", "openclaw_trials = 1.5", 'should be a whole number, not "1.5".'),
        ("pytest.toml", "openclaw_prices = [1]", "takes dollars per million tokens"),
    ],
)
def test_a_wrong_setting_gives_its_file_and_line(project, name, line, message):
    configure(project, name, f"[pytest]\n{line}")
    collected = project.collect()
    assert collected.code == pytest.ExitCode.USAGE_ERROR
    assert f"{name}:2: {line.split()[0]} {message}" in collected.output


def pairs(collected):
    return [(one.contestant.label, one.contestant.agent) for one in collected.plan]


@pytest.mark.parametrize(
    ("args", "name", "content"),
    [
        (["--agent", "a", "--agent", "b", "--agent=a"], "pytest.ini", "[pytest]"),
        (["--openclaw-agent=a, b"], "pytest.ini", "[pytest]\nopenclaw_agent = c"),
        (["--agent=b"], "pytest.ini", "[pytest]\naddopts = --agent a"),
        ([], "pytest.ini", "[pytest]\nopenclaw_agent =\n  a\n  b"),
        ([], "pytest.ini", "[pytest]\nopenclaw_agent = a, b"),
        ([], "pytest.toml", '[pytest]\nopenclaw_agent = ["a", "b"]'),
    ],
    ids=str,
)
def test_each_model_runs_with_each_agent(project, args, name, content):
    configure(project, name, content)
    assert pairs(project.collect("--model=m,n", *args)) == [
        (f"{model}+{agent}", agent) for model in "mn" for agent in "ab"
    ]


def test_agents_of_one_name_are_told_apart_by_their_paths(project):
    collected = project.collect("--model=m", "--agent=old/mine", "--agent=new/mine/agent.yaml")
    assert labels(collected) == ["m+old/mine", "m+new/mine"]


def test_a_pairs_label_selects_that_pair(project):
    assert pairs(project.collect("--model=m+b", "--agent=b")) == [("m+b", "b")]


def test_a_listed_contestant_keeps_its_own_agent(project):
    project.write("field.yaml", "[m, {model: n, agent: own}]")
    collected = project.collect("--openclaw-contestants=field.yaml", "--agent=a,b")
    assert pairs(collected) == [("m+a", "a"), ("m+b", "b"), ("n", "own")]


@pytest.mark.parametrize(
    ("args", "line", "message"),
    [
        (["--openclaw-image=1", "--openclaw-image", "2"], "", "image is given twice"),
        (["--openclaw-judge=a", "--openclaw-judge=b"], "", "--openclaw-judge is given twice"),
        (["-o", "openclaw_model=a", "-o", "openclaw_model=b"], "", "openclaw_model is given twice"),
        ([], "addopts = --openclaw-ab=a --openclaw-ab=b", "--openclaw-ab is given twice"),
        ([], "openclaw_judge =\n  a\n  b", "pytest.ini:2: openclaw_judge has several values"),
        (["--agent=a,"], "", "--openclaw-agent is empty"),
    ],
    ids=str,
)  # fmt: skip
def test_no_value_is_dropped_in_silence(project, args, line, message):
    project.write("pytest.ini", f"[pytest]\n{line}")
    collected = project.collect(*args)
    assert collected.code == pytest.ExitCode.USAGE_ERROR
    assert message in collected.output


def test_the_command_line_overrides_addopts_and_a_later_limit_an_earlier_one(project):
    project.write("pytest.ini", "[pytest]\naddopts = --openclaw-thinking=low")
    collected = project.collect("--model=m", "--openclaw-thinking=high", "--trials=3", "--trials=1")
    assert [one.contestant.thinking for one in collected.plan] == ["high"]


def test_a_command_refuses_a_second_model(capsys):
    assert main(["evals", "generate", "skill", "--model", "a", "--model", "b"]) == 4
    assert "--model is given twice" in capsys.readouterr().err


def test_a_replay_gives_each_agent_its_own_recordings(project):
    [stored] = (CHECKOUT / "tests/stored/format-1/recordings").rglob("1.json")
    for agent in "ab":
        recording = json.loads(stored.read_text()) | {"label": f"m+{agent}", "agent": agent}
        project.write(f"tapes/{agent}/1.json", json.dumps(recording))
    replay = "--openclaw-replay=tapes"
    assert pairs(project.collect(replay, "--agent=a,b")) == [("m+a", "a"), ("m+b", "b")]
    assert pairs(project.collect(replay, "--agent=b")) == [("m+b", "b")]
    assert "one of them c" in project.collect(replay, "--agent=a,c").output
