"""--openclaw-version given several times, and as `latest`."""

import json

import pytest

import pytest_openclaw.plugin.experimenting  # noqa: F401 - or pytester imports it anew for each run
from pytest_openclaw.core.record import ContestantInfo
from pytest_openclaw.run.recording import recording_file
from support.plugins import Registry, plugin_files, write_plugin
from support.project import CHECKOUT, SIMPLE_CASE
from support.records import DOCKER, board, record

OLD, NEW = "2026.6.11", "2026.9.6"
BOTH = f"--openclaw-version={OLD}", f"--openclaw-version={NEW}"


@pytest.fixture(autouse=True)
def _one_case(project):
    project.case("fruit")


@pytest.fixture
def registry(project, monkeypatch):
    with Registry() as running:
        monkeypatch.setenv("npm_config_registry", running.url)
        monkeypatch.delenv("NPM_CONFIG_REGISTRY", raising=False)
        project.write(".npmrc", running.npmrc)
        yield running


def versions(collected):
    settings_for = collected.options.settings_for
    return [(one.contestant.label, settings_for(one.contestant).version) for one in collected.plan]


@pytest.mark.parametrize(
    ("args", "line"),
    [
        ([*BOTH, BOTH[0]], "openclaw_version = 2026.4.15"),
        ([f"--openclaw-version={OLD}, {NEW}"], ""),
        ([], f"openclaw_version =\n  {OLD}\n  {NEW}"),
    ],
    ids=str,
)
def test_each_model_runs_with_each_agent_on_each_version(project, args, line):
    project.write("pytest.ini", f"[pytest]\n{line}")
    assert versions(project.collect("--model=m", "--agent=a", "--agent=b", *args)) == [
        (f"m+{agent}@{version}", version) for agent in "ab" for version in (OLD, NEW)
    ]


def test_latest_is_the_registrys_and_counts_once(project, registry):
    registry.publish(plugin_files("openclaw", "", version="2027.1.2"))
    collected = project.collect("--model=m", "--openclaw-version=latest", BOTH[0])
    assert versions(collected) == [("m@2027.1.2", "2027.1.2"), (f"m@{OLD}", OLD)]
    collected = project.collect("--model=m", "--openclaw-version=latest,2027.1.2")
    assert versions(collected) == [("m", "2027.1.2")]


def test_latest_is_an_error_when_the_registry_does_not_say(project, registry):
    collected = project.collect("--openclaw-version=latest")
    assert collected.code == pytest.ExitCode.USAGE_ERROR
    assert "npm does not say which is the latest: npm error code E404" in collected.output


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--openclaw-record=tapes", "--openclaw-record takes one --openclaw-version"),
        ("--openclaw-standing=board.json", "--openclaw-standing takes one --openclaw-version"),
        ("--openclaw-ab=regression", "--openclaw-ab takes one --openclaw-version"),
        ("--openclaw-version=", "--openclaw-version is empty"),
        ("--openclaw-version=9.6", "give an exact version such as"),
    ],
)
def test_what_cannot_go_with_several(project, option, message):
    collected = project.collect("--model=m", *BOTH, option)
    assert collected.code == pytest.ExitCode.USAGE_ERROR
    assert message in collected.output


def test_a_plugins_load_test_and_evals_run_on_each(project):
    write_plugin(project)
    project.write("pantry/evals/fruit/case.yaml", SIMPLE_CASE)
    collected = project.collect("pantry", *BOTH)
    assert collected.names[:2] == [f"loads[{OLD}]", f"loads[{NEW}]"]
    assert versions(collected) == [(f"reference@{OLD}", OLD), (f"reference@{NEW}", NEW)]
    for planned in collected.plan:
        assert [one.name for one in planned.case.extensions[0].plugins([])] == ["pantry"]


def test_one_recording_is_replayed_on_each(project):
    [stored] = (CHECKOUT / "tests/stored/format-1/recordings").rglob("1.json")
    recording = json.dumps(json.loads(stored.read_text()) | {"label": "m"})
    files = [project.write(f"tapes/m/fruit/{number}.json", recording) for number in (1, 2)]
    plan = project.collect("--openclaw-replay=tapes", *BOTH).plan
    found = [recording_file(project.path / "tapes", one.recorded_slot) for one in plan]
    assert found == [files[0], files[0], files[1], files[1]]


def on(version, case, result, **fields):
    label = f"m@{version}"
    who = ContestantInfo(
        label=label, model="m", is_live=True, agent="basic", openclaw_version=version
    )
    where = DOCKER.model_copy(update={"openclaw_version": version, "image_digest": version})
    return record(label, case, result, contestant=who, environment=where, **fields)


def test_the_board_ranks_each_version_and_has_a_table_of_cases():
    made = board(
        *(on(NEW, "a", 1), on(NEW, "b", 0), on(NEW, "b", 1, trial=2), on(NEW, "c", "error")),
        *(on(OLD, "a", 1), on(OLD, "b", 1), on(OLD, "b", 1, trial=2)),
    )
    assert [(row.contestant.label, row.rank) for row in made.rows] == [
        (f"m@{OLD}", 1),
        (f"m@{NEW}", 2),
    ]
    assert made.by_version.as_text() == [
        ["case", "contestant", OLD, NEW],
        ["a", "m", "passed", "passed"],
        ["b", "m", "2 passed", "1 passed, 1 failed"],
        ["c", "m", "-", "error"],
    ]
    assert board(record("m", "a", 1)).by_version is None
