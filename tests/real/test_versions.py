"""An older OpenClaw under both drivers. test_installing.py compares trajectories across them."""

import json

import pytest

from support.leftovers import leftovers
from support.project import new_project
from support.provider import KEY, Provider, answer, by_prompt, http_error, plays, shell, user_text
from support.versions import OLDER

pytestmark = pytest.mark.real

CHOSEN = f"--openclaw-version={OLDER}", "--openclaw-sandbox=local"
LONG = "Some ordinary words.\n" * 7000  # Longer than one argument of a command may be.
ASIDE_THEN_DONE = plays(
    answer("Let me look.", [("exec", {"command": "echo looked"})]), answer("done")
)
REFUSAL = plays(http_error(403, "Declined", error_type="refusal"))


def run_cases(project, provider, models, *options):
    provider.add("acme/model", by_prompt(models))
    live = "--model=acme/model", *provider.options, "--openclaw-isolation=reuse"
    return project.pytest("cases", *live, *CHOSEN, *options)


@pytest.fixture(scope="module")
def provider():
    with Provider(name="openrouter") as running:
        yield running


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return new_project(tmp_path_factory.mktemp("cli"), OPENROUTER_API_KEY=KEY)


@pytest.fixture(scope="module")
def run(project, provider):
    # Its child leaves the process group, and the next trial would see it at work.
    hang = shell("setsid sh -c 'while sleep .1; do touch alive; done' & sleep 900", yieldMs=90_000)
    models = {
        "a-hang": plays(hang),
        "b-talk": plays(answer("done")),
        "c-refusal": REFUSAL,
        "d-killed": plays(shell("kill -9 $PPID")),
    }
    project.asking("a-hang", timeout=3)
    checks = [{"reply": True, "equals": "done"}, {"file": "alive", "absent": True}]
    project.case("b-talk", json.dumps({"turns": ["Do <b-talk>.", LONG], "checks": checks}))
    project.asking("c-refusal")
    project.asking("d-killed")
    project.asking("e-browser", browser="true")
    return run_cases(project, provider, models, "--openclaw-driver=cli", "--openclaw-retries=0")


def test_a_limit_stops_all_that_the_turn_started(run, project):
    assert run.record("a-hang")["outcome"] == "failed"
    assert run.trajectory("a-hang")["turns"][0]["stopped"] == "time"
    assert run.record("b-talk")["outcome"] == "passed"
    assert leftovers(project) == []


def test_a_conversation_goes_on_in_the_next_process_and_no_further(run, provider):
    _, second = provider.requests_about("b-talk")
    assert LONG.strip() in user_text(second)
    assert "<a-hang>" not in user_text(second)


def test_a_refusal_is_the_agents_failure(run):
    assert run.record("c-refusal")["outcome"] == "failed"
    assert run.trajectory("c-refusal")["turns"][0]["problem"]


def test_an_agent_that_kills_its_process_is_graded(run):
    record = run.record("d-killed")
    assert (record["outcome"], record["stopped"]) == ("failed", "crash")
    assert "ended without a result" in run.trajectory("d-killed")["turns"][0]["problem"]


def test_the_output_of_each_turn_is_kept(run):
    assert (run.record("b-talk")["folder"] / "openclaw.log").read_text().count('"payloads"') == 2


def test_a_case_that_needs_the_gateway_is_skipped(run):
    record = run.record("e-browser")
    assert record["outcome"] == "skipped"
    assert "browser" in record["reason"]


def test_the_gateway_gives_the_reply_alone_after_a_trial_that_was_stopped(keyed_project, provider):
    models = {"1-hang": plays(shell("sleep 900", yieldMs=90_000)), "2-aside": ASIDE_THEN_DONE}
    keyed_project.asking("1-hang", timeout=2)
    keyed_project.asking("2-aside", "[{reply: true, equals: done}]")
    run = run_cases(keyed_project, provider, models)
    assert [run.record(name)["outcome"] for name in models] == ["failed", "passed"]
    assert len(provider.requests_about("2-aside")) == 2


@pytest.mark.parametrize("driver", ["gateway", "cli"])
def test_a_refused_config_is_an_error_in_openclaws_own_words(driver, keyed_project):
    keyed_project.write("agents/basic/agent.yaml", "config: {tools: {profile: nonsense}}")
    keyed_project.case("fruit")
    record = keyed_project.pytest(*CHOSEN, f"--openclaw-driver={driver}").record("fruit")
    assert (record["outcome"], len(record["attempts"])) == ("error", 1)
    assert record["reason"].startswith("OpenClaw refuses its config")
    assert "tools.profile" in record["reason"]
