"""Which stored trials `report` ranks together, and what `compare` says differs between them."""

import json

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.core.record import Fingerprints, IdentityParts, JudgeInfo
from pytest_openclaw.core.trajectory import Limits
from support.records import DOCKER, record, store_run

FILES = {"AGENTS.md": "first", "": "rest"}
EDITED = {"agent_files": {**FILES, "AGENTS.md": "second"}}
OTHER_IMAGE = {"image_digest": "sha256:" + "cd" * 32}
BUILT = {"built_image": "sha256:1", "packages": ["apt:jq"]}


def trials(label, cases="xy", *, score=1, agent="basic", judge="j", is_early=False, **changes):
    """Each change goes to the environment, the fingerprints or their parts, by its name."""

    def those_of(model):
        return {name: value for name, value in changes.items() if name in model.model_fields}

    prints = {"agent": label, "task": "t", "grading": "g", "judge": judge}
    if not is_early:
        parts = {"agent_id": agent, "agent_files": FILES, "agent_config": "c"}
        parts |= dict.fromkeys(["test", "fixture_files", "case_variables", "case_packages"], "0")
        prints |= {"checks": "c", "criteria": "c", "release": "1"}
        prints["parts"] = IdentityParts(**parts | {"config": "0"} | those_of(IdentityParts))
    fields = {
        "fingerprints": Fingerprints(**prints | those_of(Fingerprints)),
        "environment": DOCKER.model_copy(update=those_of(type(DOCKER))),
        "judging": JudgeInfo(model=judge),
    }
    made = [record(label, case, score, **fields) for case in cases]
    for one in made:
        one.contestant.agent = agent
    return made


class Results:
    def __init__(self, folder, capsys):
        self._folder, self._capsys, self._runs = folder, capsys, []

    def add(self, *runs):
        for records in runs:
            self._runs.append(store_run(self._folder / "results", len(self._runs), records).path)

    def rows(self):
        """Each row's label, number of trials, and why it is not ranked."""
        out = self._folder / "report"
        assert main(["report", str(self._folder / "results"), "--out", str(out)]) == 0
        rows = json.loads((out / "leaderboard.json").read_text())["rows"]
        return {(row["contestant"]["label"], row["scored"], row["apart"]) for row in rows}

    def compare(self):
        self._capsys.readouterr()
        main(["compare", *map(str, self._runs)])
        return self._capsys.readouterr().out


@pytest.fixture
def results(tmp_path, capsys):
    return Results(tmp_path, capsys)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (EDITED, "other files of the agent (AGENTS.md)"),
        ({"agent_files": {**FILES, "": "a script"}}, "other files of the agent"),
        ({"agent_config": "d", "config": "d"}, "another config of the agent"),
        (OTHER_IMAGE, "another image"),
        ({"openclaw_version": "2026.6.11", **OTHER_IMAGE}, "OpenClaw 2026.6.11, not 2026.9.6"),
        (BUILT, "other packages in the image"),
        ({"case_packages": "jq", **BUILT}, "other packages for the case"),
        ({"fixture_files": "1"}, "other files from a fixture or the test"),
        ({"case_variables": "1"}, "other values of the case's variables"),
        ({"test": "1"}, "other code in the test"),
        ({"checks": "d", "grading": "h"}, "other checks"),
        ({"release": "2", "grading": "h"}, "grading by another release of pytest-openclaw"),
    ],
)
def test_a_change_between_two_models_is_named_and_keeps_them_apart(results, changes, words):
    results.add(trials("a", **changes), trials("b"))
    assert results.rows() == {("a", 2, words), ("b", 2, None)}
    words = words.replace("2026.6.11, not 2026.9.6", "2026.9.6, not 2026.6.11")
    said = results.compare()
    assert f"Set-up: model b, not a; {words}." in said
    assert "Not recorded" not in said


def test_every_part_that_differs_is_named(results):
    results.add(trials("a"), trials("a", judge="k", checks="d", **EDITED, **OTHER_IMAGE))
    named = "another image; other files of the agent (AGENTS.md); judge k, not j; other checks"
    assert f"Set-up: {named}." in results.compare()


def test_another_agent_is_a_contestants_own_with_its_packages_and_its_base(results):
    own = {"agent": "cook", "agent_config": "d", "config": "d", "has_own_base": True}
    results.add(trials("a"), trials("b", **own, **EDITED, **BUILT, **OTHER_IMAGE))
    assert results.rows() == {("a", 2, None), ("b", 2, None)}
    assert "Set-up: model b, not a; agent cook, not basic." in results.compare()


def test_another_agent_does_not_excuse_another_image(results):
    results.add(trials("a", **OTHER_IMAGE), trials("b", agent="cook"))
    assert results.rows() == {("a", 2, "another image"), ("b", 2, None)}


def test_a_case_with_a_browser_has_its_own_image_in_whichever_run(results):
    browser = {"image": f"{DOCKER.image}-browser", **OTHER_IMAGE}
    results.add(trials("a", "x"), trials("a", "y", **browser))
    assert results.rows() == {("a", 2, None)}


def test_a_rebuilt_image_is_another_unless_shards_of_one_run_built_it(results):
    rebuilt = {**BUILT, "built_image": "sha256:2"}
    results.add(trials("c", built_image="sha256:3", packages=["apt:jq"]))
    results.add([*trials("a", **BUILT), *trials("b", **rebuilt)])
    assert results.rows() == {
        ("a", 2, None),
        ("b", 2, None),
        ("c", 2, "another build of the image"),
    }


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (EDITED, "other files of the agent (AGENTS.md)"),
        ({"task": "u"}, "another prompt or other files in the case"),
    ],
)
def test_an_edit_during_a_run_keeps_its_models_apart(results, changes, words):
    results.add([*trials("a"), *trials("b", **changes)])
    assert results.rows() == {("a", 2, None), ("b", 2, words)}


@pytest.mark.parametrize(
    "changes",
    [EDITED, OTHER_IMAGE, {"judge": "kind"}, {"limits": Limits(seconds=900, calls=50, dollars=1)}],
)
def test_a_change_for_only_the_failed_cases_is_not_mixed_into_the_score(results, changes):
    results.add([*trials("a", "xy"), *trials("a", "z", score=0)], trials("a", "z", **changes))
    assert {(scored, bool(apart)) for _, scored, apart in results.rows()} == {(3, False), (1, True)}


def test_the_earliest_records_are_pooled_and_ranked_among_themselves(results):
    results.add(trials("a", is_early=True), trials("b", is_early=True))
    said = results.compare()
    assert "Set-up: model b, not a." in said
    assert "Not recorded on both sides, and so may differ: the agent's files and config." in said
    results.add(trials("a", is_early=True))
    assert results.rows() == {("a", 4, None), ("b", 2, None)}


def test_what_was_not_recorded_is_neither_equal_nor_different(results):
    results.add(trials("a", is_early=True), trials("b"))
    unknown = "only some trials recorded the agent's files and config"
    assert results.rows() == {("a", 2, unknown), ("b", 2, None)}
    said = results.compare()
    assert ("Set-up: model b, not a." in said, "Not recorded on both sides" in said) == (True, True)


def test_an_early_record_that_was_regraded_is_not_ranked_with_old_grades(results):
    regraded = {"checks": "c", "release": "2", "grading": "h"}
    results.add(trials("a", is_early=True), trials("b", is_early=True, **regraded))
    why = "other checks, or another release of pytest-openclaw"
    assert results.rows() == {("a", 2, why), ("b", 2, None)}


@pytest.mark.parametrize("change", [{"release": "2"}, {"checks": "d"}, {"task": "u"}])
def test_a_model_with_few_cases_takes_none_from_another(results, change):
    results.add(trials("a", "wxyz"), trials("b", "wx", **change))
    assert ("a", 4, None) in results.rows()


def test_another_memory_limit_is_another_set_up(results):
    results.add(trials("a", memory=4096), trials("b", memory=512))
    assert results.rows() == {("b", 2, None), ("a", 2, "a limit of 4096 MB, not 512 MB")}


def test_a_canonical_model_that_one_side_lacks_is_no_difference(results):
    listed = trials("a")
    for one in listed:
        one.contestant.canonical_model, one.fingerprints.agent = "a-2027", "another"
    results.add(trials("a"), listed)
    said = results.compare()
    assert "Set-up: the same, as far as it was recorded." in said
    assert "may differ: the canonical model." in said
