"""What a standing board's file pins. test_resume.py adds a model to one."""

import json
from dataclasses import replace

import pytest

from pytest_openclaw import InputError, Suite
from pytest_openclaw.results.store import write_model
from pytest_openclaw.run.pins import pins_for
from pytest_openclaw.run.run import Run
from support.collecting import JUDGED_CASE
from support.project import SIMPLE_CASE
from support.records import record, store_run

STANDING = "--openclaw-standing=board.json"


def pins(project, *options):
    collected = project.collect(STANDING, "--model=a/b", *options)
    return pins_for(Run("now", collected.options, print, keeps_files=False), collected.plan)


@pytest.fixture
def file(project):
    project.case("fruit")
    project.case("greeting", JUDGED_CASE)
    first = "--trials=2", "--openclaw-timeout=90", "--openclaw-judge=c/d"
    write_model(file := project.path / "board.json", pins(project, *first))
    return file


def test_a_later_run_takes_its_settings_and_cases_from_the_file(project, file):
    project.case("later")
    collected = project.collect(STANDING, "--model=e/f", "--openclaw-base-url=http://127.0.0.1:9")
    options = collected.options
    assert collected.cases == ["fruit", "greeting"] * 2
    assert (options.settings.timeout, options.run.resume) == (90, True)
    assert (options.default_judge.model, "127" in options.default_judge.base_url) == ("c/d", False)
    assert pins(project, "--openclaw-timeout=90.0", "-k", "fruit") == options.pins


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--openclaw-version=2026.6.11", "pins --openclaw-version to 2026.9.6, not 2026.6.11"),
        ("--openclaw-timeout=600", "pins --openclaw-timeout to 90, not 600"),
        ("--openclaw-judge=kind/one", "pins --openclaw-judge to c/d, not kind/one"),
        ("--openclaw-memory=512", "pins --openclaw-memory to the default, not 512"),
        ("--openclaw-image=mine", "pins --openclaw-image to the default, not mine"),
        ("--openclaw-sandbox=local", "to docker, not local"),
        ("--trials=5", "to 2, not 5"),
        (f"--openclaw-seed={'5' * 32}", "it pins the public edition"),
    ],
)
def test_another_setting_is_refused(project, file, option, said):
    with pytest.raises(InputError, match=said):
        pins(project, option)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fruit", SIMPLE_CASE.replace("contains: ripe", "contains: r")),
        ("fruit", SIMPLE_CASE.replace("Write the", "Put the")),
        ("greeting", JUDGED_CASE.replace("polite", "brief")),
    ],
)
def test_a_changed_case_is_refused(project, file, name, content):
    project.case(name, content)
    with pytest.raises(InputError, match=f"changed since they were pinned: {name}."):
        pins(project)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_as_windows_saves_it(project, file, encoding):
    before = pins(project)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert pins(project) == before


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"options": {"out": "/"}}, "board.json: out cannot be pinned"),
        ({"options": {"timeout": "soon"}}, "board.json: timeout"),
        ({"case": {}}, "this is no standing board (case: "),
        ({"format_version": 2}, "format_version"),
    ],
)
def test_a_wrong_file_is_named(project, file, change, said):
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert said in project.collect(STANDING).output


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--openclaw-min-score=80"], "--openclaw-min-score"),
        (["--openclaw-not-worse-than=nowhere"], "nowhere is not a folder"),
        (["--openclaw-min-score=0", "--openclaw-shard=1/2"], "Merge the shards"),
        ([STANDING, "--openclaw-record=tapes"], "cannot go together"),
    ],
)
def test_a_wrong_gate_is_refused_before_the_run(project, options, said):
    collected = project.collect(*options)
    assert (collected.code, said in collected.output) == (pytest.ExitCode.USAGE_ERROR, True)


def test_what_the_cases_or_the_image_decide_is_left_to_them_in_later_runs(project):
    project.case("fruit")
    write_model(project.path / "board.json", pins(project, "--openclaw-image=mine"))
    settings = project.collect(STANDING, "--model=e/f").options.settings
    assert (settings.image, settings.isolation) == ("mine", None)
    assert "version" not in settings.model_fields_set
    with pytest.raises(InputError, match="isolation to the default, not reuse"):
        pins(project, "--openclaw-isolation=reuse")


@pytest.mark.parametrize(
    ("folder", "result", "said"),
    [("openclaw-results", 1, "would lower the bar"), ("stored", "error", "has no scored trial")],
)
def test_a_stored_run_that_sets_no_bar_is_refused(project, folder, result, said):
    store_run(project.path / folder, 0, [record("a", "x", result)])
    collected = project.collect(f"--openclaw-not-worse-than={folder}")
    assert (collected.code, said in collected.output) == (pytest.ExitCode.USAGE_ERROR, True)


def test_a_suite_keeps_its_own_judge_beside_other_cases(project):
    for name in ("imported", "ours"):
        project.case(name, JUDGED_CASE)
    collected = project.collect(STANDING, "--model=a/b")
    first, second = collected.plan
    suite = Suite(name="theirs", judge={"model": "their/judge"})
    plan = [replace(first, case=first.case.model_copy(update={"suite": suite})), second]
    pinned = pins_for(Run("now", collected.options, print, keeps_files=False), plan)
    write_model(project.path / "board.json", pinned)
    assert not project.collect(STANDING, "--model=e/f").options.has_judge_model
    assert pins(project, "-k", "ours") == pinned


def test_a_stored_run_of_another_edition_is_refused(project):
    store_run(project.path / "stored", 0, [record("a", "x", 1)], edition="5eed")
    collected = project.collect("--openclaw-not-worse-than=stored")
    assert (collected.code, "5eed" in collected.output) == (pytest.ExitCode.USAGE_ERROR, True)
