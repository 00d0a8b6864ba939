import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_openclaw import Agent, InputError
from pytest_openclaw.core.record import Manifest
from pytest_openclaw.extensions.suites.clawprobench.scenario import Scenario
from pytest_openclaw.plugin.state import SPLIT
from pytest_openclaw.run.identity import grading_fingerprint, task_fingerprint
from pytest_openclaw.run.preflight import TrialForecast, announce, describe_suites
from pytest_openclaw.run.run import Run
from support.clawprobench import case_at, write_checked, write_scenario
from support.collecting import Collecting, refusal

NATIVE = {"openclaw_surfaces": ["agents", "skills"]}
FROM_HELPERS = "from harness.openclaw_native import"


@pytest.fixture
def checkout(pytester):
    project = Collecting(pytester)
    write_scenario(project, "core")
    write_scenario(project, "native", benchmark_core=False, tools=["memory_get"])
    write_scenario(project, "broad", benchmark_core=False, benchmark_group="coverage")
    write_scenario(project, "unripe", benchmark_status="incubating")
    return project


@pytest.mark.parametrize(
    ("profile", "names"),
    [
        ("intelligence", ["core", "native"]),
        ("coverage", ["broad"]),
        ("native", ["native"]),
        ("full", ["broad", "core", "native"]),
    ],
)
def test_profiles(checkout, profile, names):
    found = checkout.collect("scenarios", f"--openclaw-profile={profile}", "--trials=1")
    assert found.cases == [f"clawprobench/{name}" for name in names]
    assert found.plan[0].case.suite.departures == (f"the {profile} profile, not core",)


def test_bare_pytest_takes_core_three_times_and_none_of_the_data(checkout):
    checkout.write("datasets/plums/test_trap.py", "raise SystemExit")
    checkout.write("elsewhere/datasets/test_own.py", "def test_own(): pass")
    found = checkout.collect()
    assert (found.code, found.cases, len(found.ids)) == (0, ["clawprobench/core"] * 3, 4)
    assert found.plan[0].case.suite.departures == ()


def test_a_named_file_runs_whatever_its_status(checkout):
    assert set(checkout.collect("scenarios/orchard/unripe.yaml").cases) == {"clawprobench/unripe"}


def test_an_unknown_profile_is_reported_once(checkout):
    output = checkout.collect("--openclaw-profile=ful").output
    assert output.count('no profile "ful". It has: core, intelligence') == 1


def test_two_scenarios_cannot_share_an_id(checkout):
    write_scenario(checkout, "twin", id="core")
    assert "are both the case clawprobench/core" in checkout.collect().output


@pytest.mark.parametrize(
    ("text", "is_scenario"),
    [
        ("id: a\ndimension: [\ncustom_check: a.py", True),
        ('{"id": "a", "dimension": "b", "benchmark_group": "coverage"}', True),
        ("id: a\nprompt: b\ncustom_check: c", False),
        ("id: a\nprompt: b\ndimension: 3", False),
        ("jobs:\n  id: a\n  prompt: b\n  custom_check: c", False),
    ],
)
def test_recognition(pytester, text, is_scenario):
    project = Collecting(pytester)
    project.write("some.yaml", text)
    assert (project.collect().code != pytest.ExitCode.NO_TESTS_COLLECTED) == is_scenario


def test_fields(project):
    tags = ["two words", "timeout", "benchmark-coverage"]
    keys = {"difficulty": "expert", "weight": 1.5, "tags": tags, "time_limit": 5, "name": None}
    case = case_at(write_scenario(project, **keys))
    assert (case.suite.weight, case.timeout, case.domain) == (12, 180, "tool_use")
    assert [turn.prompt for turn in case.turns] == ["Do <plums>."]
    assert " ".join(case.tags) == (
        "two-words tag-timeout benchmark-intelligence benchmark-core benchmark-active "
        "signal-workspace_live difficulty-expert"
    )
    assert sum(case.suite.domain_weights.values()) == pytest.approx(1)
    assert (case.extensions, case.skip) == ((), None)


def test_a_scenario_that_only_grades_a_stored_trace_is_skipped(project):
    path = write_scenario(project, execution_mode="replay", replay_traces={"default": "a.json"})
    assert "stored trace" in case_at(path).skip


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"dimension": "tooluse"}, "plums.yaml:2: dimension should be"),
        ({"benchmark_group": "coverage"}, "cannot be benchmark_core"),
        ({"prompt": " "}, "plums.yaml:6: the prompt is empty"),
        ({"checks": []}, "nothing grades this scenario"),
        ({"checks": [{"type": "tool_caled"}]}, "Did you mean 'tool_called'?"),
        ({"checks": [{"type": "file_exists"}]}, "plums.yaml:10: a file_exists check needs path"),
        ({"workspace_files": [{"path": "../a", "content": "b"}]}, "stays inside its folder"),
        ({"workspace_files": ["fixtures/../../a"]}, "is not inside the workspace"),
        ({"workspace_files": [{"path": "a"}]}, "needs a source, or a path and content"),
    ],
)
def test_bad_files(project, keys, problem):
    assert problem in refusal(case_at, write_scenario(project, **keys))


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "path", "source", "checks"]), inner)
    ),
    max_leaves=4,
)


@settings(suppress_health_check=list(HealthCheck))
@given(st.sampled_from([*Scenario.model_fields, "scoring"]), VALUES)
def test_any_value_loads_or_is_refused_by_the_files_name(project, key, value):
    path = write_scenario(project, **{key: value})
    try:
        outcome = str(case_at(path).path)
    except InputError as error:
        outcome = str(error)
    assert "plums.yaml" in outcome


def test_seed(project):
    for name in ("seed/.env", "seed/old/gone.txt", "fixtures/deep/bare.txt", "new/kept.txt"):
        project.write(f"datasets/{name}", name)
    files = [
        "datasets/fixtures/deep/bare.txt",
        {"source": "../../datasets/new", "dest": "old"},
        {"path": "notes/a.txt", "content": "李子"},
    ]
    path = write_scenario(project, workspace_seed_dir="../../datasets/seed", workspace_files=files)
    seed = case_at(path).read_seed()
    assert {name: entry.text for name, entry in seed.items() if entry.kind == "file"} == {
        ".env": "seed/.env",
        "deep/bare.txt": "fixtures/deep/bare.txt",
        "old/kept.txt": "new/kept.txt",
        "notes/a.txt": "李子",
    }


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"workspace_seed_dir": "gone"}, '"gone" is missing'),
        ({"teardown_script": "gone.sh"}, '"gone.sh" is missing'),
        ({"custom_check": "gone.py"}, "custom_checks/gone.py is missing"),
        ({"custom_check": "torn.py"}, "torn.py:1: the checker cannot be loaded"),
    ],
)
def test_a_missing_file_stops_only_its_case_before_the_agent_starts(project, keys, problem):
    project.write("custom_checks/torn.py", "def grade(")
    case = case_at(write_scenario(project, **keys))
    assert problem in refusal(case.starting_workspace, Agent.model_construct())


@pytest.mark.parametrize(
    ("source", "is_live", "surfaces"),
    [
        (f"{FROM_HELPERS} mentions_openclaw", False, []),
        ("import subprocess\nsubprocess.run(['python3'])", False, []),
        ("import subprocess\nsubprocess.run('openclaw cron list', shell=True)", True, []),
        (f"def grade():\n    {FROM_HELPERS} list_agents as agents", True, []),
        ("from harness import openclaw_native as n\nn.list_agents()", True, []),
        (f"{FROM_HELPERS} *\ntrace_native_surface_snapshot(t, 'skills')", True, ["skills"]),
        (f"{FROM_HELPERS} *\ntrace_native_surface_snapshot(t, name)", True, ["agents", "skills"]),
        (f"{FROM_HELPERS} trace_native_surface_snapshot as see", True, ["agents", "skills"]),
        ("trace['audit_state']", True, ["agents", "skills"]),
    ],
)
def test_only_what_a_checker_can_read_is_probed(project, source, is_live, surfaces):
    case = case_at(write_checked(project, source, **NATIVE))
    assert (not case.rule.is_regradable, bool(case.extensions)) == (is_live, is_live)
    assert case.checker.surfaces == surfaces


def test_a_built_in_check_on_the_snapshot_is_live(project):
    check = {"type": "audit_state_match", "path": "native_environment.skills", "match": {"a": 1}}
    case = case_at(write_scenario(project, checks=[check], **NATIVE))
    assert (case.rule.is_regradable, case.checker.surfaces) == (False, ["skills"])


@pytest.mark.parametrize(
    ("source", "changed", "reruns", "regrades"),
    [
        (f"{FROM_HELPERS} list_agents", "harness/openclaw_native.py", True, True),
        (f"{FROM_HELPERS} list_agents", "custom_checks/other.py", False, False),
        (f"{FROM_HELPERS} mentions_openclaw", "harness/openclaw_native.py", False, True),
        ("print(__file__)", "datasets/answers.txt", False, True),
        ("", "up.sh", True, False),
    ],
)
def test_what_a_change_makes_stale(project, source, changed, reruns, regrades):
    project.write("up.sh")
    path = write_checked(project, source, setup_script="up.sh")

    def fingerprints():
        return task_fingerprint(case_at(path)), grading_fingerprint(case_at(path), None)

    before, file = fingerprints(), project.path / changed
    project.write(changed, f"{file.read_text() if file.exists() else ''}# changed\n")
    assert [a != b for a, b in zip(before, fingerprints(), strict=True)] == [reruns, regrades]


@pytest.mark.parametrize("text", ["", "id: a\ndimenson: safety\nprompt: b"])
def test_a_broken_file_among_scenarios_is_an_error(checkout, text):
    checkout.write("other/scenarios/a.yaml", text)
    checkout.write("scenarios/orchard/case.yaml", text)
    checkout.write("scenarios/cellar/odd.yaml", text)
    errors = re.findall(r"^ERROR (\S+)", checkout.collect("scenarios", "other").output, re.M)
    assert errors == ["scenarios/cellar/odd.yaml"]


@pytest.mark.parametrize("way", ["absolute", "upwards", "link"])
@pytest.mark.parametrize("key", ["workspace_seed_dir", "workspace_files", "setup_script"])
def test_nothing_is_taken_from_outside_the_checkout(project, key, way):
    private = project.write("private/key.txt", "mine").parent
    inner = project.write("checkout/scenarios/orchard/plums.yaml")
    (inner.parent / "link").symlink_to(private)
    folder = {"absolute": str(private), "upwards": "../../../private", "link": "link"}[way]
    file = f"{folder}/key.txt"
    value = {"workspace_seed_dir": folder, "workspace_files": [file], "setup_script": file}[key]
    case = case_at(write_scenario(project, **{key: value}).replace(inner))
    read = case.extensions[0].inputs if case.extensions else case.read_seed
    assert "which is outside the checkout" in refusal(read)


def run_for(found):
    return Run("run", found.options, print, keeps_files=False)


@pytest.mark.parametrize(
    ("args", "cases", "said"),
    [
        (["scenarios"], 3, []),
        (["scenarios", "--openclaw-shard=1/9"], 3, []),
        (["scenarios", "-k", "broad"], 3, ["1 of the profile's 3 cases"]),
        (["scenarios", "-m", "not benchmark-core"], 3, ["2 of the profile's 3 cases"]),
        (["scenarios/orchard/core.yaml"], 3, ["1 of the profile's 3 cases"]),
        (
            ["scenarios/orchard/unripe.yaml"],
            4,
            ["0 of the profile's 3 cases", "1 case from outside the profile"],
        ),
    ],
)
def test_a_part_of_a_profile_is_labelled(checkout, args, cases, said):
    found = checkout.collect(*args, "--openclaw-profile=full")
    split = found.config.stash.get(SPLIT, None)
    [suite] = describe_suites(run_for(found), split.whole if split else found.plan).values()
    assert (suite.cases, suite.departures[1:]) == (cases, said)


def test_trials_to_skip_are_not_announced_as_planned(checkout):
    found = checkout.collect("scenarios", "--model=acme/picker")
    forecasts = map(TrialForecast, found.plan, ["run", "skip", "run"])
    lines = announce(run_for(found), Manifest.model_construct(), list(forecasts))
    assert any(line.startswith("2 live trials planned") for line in lines)
