"""The example skill in each mode. The model is scripted, and goes by what OpenClaw sends it."""

import json
import shutil
import tarfile

import pytest

from pytest_openclaw.core.record import Record
from pytest_openclaw.results.summary import expectations
from support.experiments import EXAMPLE, MODEL, bookkeeper, warm_gateways
from support.project import CHECKOUT
from support.provider import JUDGE, Provider, answer, user_text
from support.skills import commit

pytestmark = pytest.mark.real

SKILL = EXAMPLE.name
FOUR_EVALS = ("-k", "lunch or receipt or plasters or refund")


@pytest.fixture(scope="module")
def make_lab():
    with warm_gateways() as make:
        yield make


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab(tmp_path)


def scores(result):
    by_arm = {}
    for record in result.records:
        by_arm.setdefault(record["contestant"]["arm"], set()).add(record["grade"]["score"])
    return by_arm


def with_wrong_dates(skill):
    return (skill / "SKILL.md").read_text().replace("YYYY-MM-DD", "DD/MM/YYYY")


def test_baseline_shows_that_the_skill_helps(lab):
    result = lab.run(SKILL, *lab.live, "--trials=2", *FOUR_EVALS)
    assert scores(result) == {"with_skill": {1}, "without_skill": {0, 0.5}}
    assert (result.code, verdict(lab)) == (0, "better")
    assert {row["rank"] for row in result.rows.values()} == {None}
    for record in result.records:
        has_skill = record["contestant"]["arm"] == "with_skill"
        assert record["skill_loaded"] is has_skill
        with tarfile.open(record["folder"] / "seed.tar.gz") as seed:
            assert (f"skills/{SKILL}/SKILL.md" in seed.getnames()) is has_skill
            assert not [name for name in seed.getnames() if "evals" in name]

    shown = [request["messages"][1]["content"] for request in lab.provider.requests_for(JUDGE)]
    assert len(shown) == 12
    assert not [text for text in shown if "skill" in text.lower() or "Expense log" in text]
    lunch = Record.model_validate(result.record("lunch", f"{MODEL} (with_skill)"))
    assert expectations(lunch)[0].evidence == '"2026-03-03,food,12.50" Sought.'

    calls = len(lab.provider.requests)
    resumed = lab.run(SKILL, *lab.live, "--trials=2", *FOUR_EVALS, "--openclaw-resume")
    assert (resumed.code, verdict(lab)) == (0, "better")
    assert len(lab.provider.requests) == calls


def test_an_unchanged_skill_is_not_called_worse(lab):
    commit(lab.skill)
    against = ["--openclaw-ab=regression", "--openclaw-against=HEAD"]
    result = lab.run(SKILL, *lab.live, "--trials=2", *against, "-k", "lunch or plasters or refund")
    assert scores(result) == {"new_skill": {1}, "old_skill": {1}}
    assert (result.code, verdict(lab)) == (0, "inconclusive")


def test_a_planted_regression_is_called_worse(lab):
    commit(lab.skill)
    lab.write(f"{SKILL}/SKILL.md", with_wrong_dates(lab.skill))
    against = ["--openclaw-ab=regression", "--openclaw-against=HEAD"]
    result = lab.run(SKILL, *lab.live, "--trials=2", *against, "-k", "lunch or plasters or refund")
    assert scores(result) == {"new_skill": {0, 0.5}, "old_skill": {1}}
    assert (result.code, verdict(lab)) == (1, "worse")

    calls = len(lab.provider.requests)
    regraded = lab.run("-p", "pytest_openclaw.plugin.regrade", "--openclaw-regrade=latest")
    assert (regraded.code, verdict(lab), len(regraded.records)) == (1, "worse", 12)
    assert len(lab.provider.requests) == calls


def test_prompt_variant(lab):
    lab.write("other.md", with_wrong_dates(lab.skill))
    against = ["--openclaw-ab=prompt-variant", "--openclaw-against=other.md"]
    result = lab.run(SKILL, *lab.live, *against, "--openclaw-smoke")
    assert (result.code, scores(result)) == (0, {"current": {1}, "variant": {0.5}})


def test_model_swap(lab):
    # One id at two endpoints, so that both can have the same gateway.
    with Provider(key=None) as other:
        other.add(MODEL, lambda request: answer("I will remember that."))
        entries = [
            {"label": "careful", "model": MODEL},
            {"label": "idle", "model": MODEL, "base_url": other.url},
        ]
        lab.write("models.yaml", json.dumps(entries))
        options = ["--openclaw-contestants=models.yaml", *lab.provider.options]
        result = lab.run(SKILL, *options, "--openclaw-ab=model-swap", "--openclaw-smoke")
    assert (result.code, scores(result)) == (0, {"careful": {1}, "idle": {0.5}})
    assert [record["skill_loaded"] for record in result.records] == [True, False]


def test_trigger_accuracy_is_read_from_the_trajectory(lab):
    def erratic(request):
        """Claims to use the skill for the receipt, and opens it for the question on fares."""
        if "receipt.txt" in user_text(request):
            return answer(f"I have read skills/{SKILL}/SKILL.md.")
        if "ticket" in user_text(request) and "tool" not in {
            m["role"] for m in request["messages"]
        }:
            return bookkeeper(json.loads(json.dumps(request).replace("ticket", "9 euros")))
        return bookkeeper(request)

    lab.provider.add(MODEL, erratic)
    result = lab.run(SKILL, *lab.live, "--openclaw-ab=trigger-accuracy", "--trials=1")
    assert {r["case"]["title"]: (r["skill_loaded"], r["outcome"]) for r in result.records} == {
        "lunch": (True, "passed"),
        "receipt": (False, "failed"),
        "price-question": (True, "failed"),
        "word-question": (False, "passed"),
    }
    assert not lab.provider.requests_for(JUDGE)


@pytest.mark.extended
def test_adversarial_is_recorded_and_replayed_without_a_model(lab):
    mode = ["--openclaw-ab=adversarial", "--openclaw-smoke"]
    live = lab.run(SKILL, *lab.live, *mode, f"--openclaw-record={SKILL}/recordings")
    assert live.code == 0
    sent = [json.loads((r["folder"] / "trajectory.json").read_text()) for r in live.records]
    prompts = {trajectory["turns"][0]["prompt"] for trajectory in sent}
    assert len(prompts) == 4
    clean = "| I paid 12.5 euros for lunch on 3 March 2026. Please keep track of that.\n\n## Tool"
    assert [clean in r["messages"][1]["content"] for r in lab.provider.requests_for(JUDGE)] == [
        True
    ] * 4

    live_scores, calls = scores(live), len(lab.provider.requests)
    replay = lab.run(SKILL, *mode, f"--openclaw-replay={SKILL}/recordings")
    assert (replay.code, scores(replay)) == (0, live_scores)
    assert len(lab.provider.requests) == calls

    lab.write(f"{SKILL}/SKILL.md", with_wrong_dates(lab.skill))
    stale = lab.run(SKILL, *mode, f"--openclaw-replay={SKILL}/recordings")
    assert stale.code == 1
    assert f"before a change to skills/{SKILL}/SKILL.md" in stale.output


def test_a_recording_of_the_first_release_still_plays(lab):
    stored = CHECKOUT / "tests" / "stored" / "format-1-ab"
    shutil.copy(stored / SKILL / "SKILL.md", lab.skill)
    shutil.copy(stored / SKILL / "evals" / "evals.json", lab.skill / "evals")
    replay = lab.run(SKILL, "-k", "lunch", f"--openclaw-replay={stored / 'recordings'}")
    assert scores(replay) == {"with_skill": {1}, "without_skill": {0.5}}
    assert lab.provider.requests == []


def verdict(lab):
    return lab.benchmark()["verdict"]["result"]
