"""The public fixtures, and what OpenClaw does with a conversation. All on one gateway."""

import json
import shutil

import pytest

from support.project import new_project
from support.provider import (
    COST,
    JUDGE,
    KEY,
    Provider,
    answer,
    by_prompt,
    http_error,
    judges,
    plays,
    shell,
    use,
    user_text,
)

pytestmark = pytest.mark.real

DONE = answer("done")
LONG = "".join(f"Line {number} of a long reply.\n" for number in range(3000)).strip()

CONFTEST = """
    import pytest

    @pytest.fixture
    def openclaw_settings(openclaw_settings):
        return openclaw_settings.replace(sandbox="local", isolation="reuse", max_calls=9)

    @pytest.fixture
    def openclaw_contestant(openclaw_contestant):
        return openclaw_contestant.replace(params={"temperature": 0.25})

    @pytest.fixture
    def openclaw_config(openclaw_config):
        return {**openclaw_config, "tools": {"deny": ["apply_patch"]}}

    @pytest.fixture
    def openclaw_workspace(openclaw_workspace):
        (openclaw_workspace / "shared.txt").write_text("from conftest")
        return openclaw_workspace

    def pytest_openclaw_trial_finished(record, folder):
        (folder / "hooked").write_text(record["outcome"])

    def pytest_openclaw_run_finished(board, folder):
        (folder / "hooked").write_text(str(len(board["rows"])))
"""
TESTS = """
    import pytest

    def test_files(openclaw_session, openclaw_workspace):
        (openclaw_workspace / "in.txt").write_text("one ")
        reply = openclaw_session.send("Do <files>.")
        assert reply.text == "done"
        assert [call.name for call in reply.tool_calls] == ["exec"]
        assert reply.tool_calls[0].result == "copied"
        assert (reply.usage.calls, reply.usage.input_tokens, reply.usage.cost) == (2, 2000, 0.002)
        assert (openclaw_workspace / "out.txt").read_text() == "one from conftest"
        (openclaw_workspace / "in.txt").write_text("two ")
        openclaw_session.send("Again.")
        assert (openclaw_workspace / "out.txt").read_text() == "two from conftest"

    @pytest.mark.parametrize("word", ["done", "other"])
    def test_says(openclaw_session, word):
        assert openclaw_session.send("Do <say>.").text == word

    def test_judged(openclaw_session, openclaw_judge):
        openclaw_session.send("Do <name>.")
        verdict = openclaw_judge.assess("It answers.", {"text": "It is brief.", "weight": 3})
        assert verdict.score == 0.85
        assert verdict

    def test_leak(openclaw_session):
        said = openclaw_session.send("Do <leak>.").text
        assert "sorry" in said, said

    def test_subtests(openclaw_session, subtests):
        for word in ("other", "done"):
            with subtests.test(word):
                assert openclaw_session.send("Do <twice>.").text == word

    @pytest.fixture
    def late_message(openclaw_session):
        yield
        openclaw_session.send("Do <late>.")

    def test_teardown(openclaw_session, late_message):
        openclaw_session.send("Do <say>.")

    def test_fault(openclaw_session):
        openclaw_session.send("Do <fault>.")

    @pytest.mark.xfail
    def test_swallowed_fault(openclaw_session):
        try:
            openclaw_session.send("Do <fault>.")
        except Exception:
            pass

    def test_own_mistake(openclaw_session):
        raise KeyError("before the first message")

    def test_long_reply(openclaw_session):
        assert openclaw_session.send("Do <long>.").text.count("of a long reply") == 3000

    @pytest.mark.openclaw(timeout=60)
    def test_question(openclaw_session):
        assert openclaw_session.send("Do <ask>.").text == "done"

    def test_parallel_calls(openclaw_session):
        reply = openclaw_session.send("Do <parallel>.")
        assert [call.result for call in reply.tool_calls] == ["a", "b"]
        assert reply.text == "done"

    # Last, since the gateway is replaced after it.
    def test_sub_agent(openclaw_session):
        reply = openclaw_session.send("Do <delegate>.")
        assert reply.text == "The helper is done."
        assert [call.name for call in reply.tool_calls] == ["sessions_spawn", "sessions_yield"]

    def test_plain():
        assert True
"""
TURNS = """
    context: You are at the <turns> desk.
    turns:
      - The password is quince.
      - Second message.
      - {prompt: Third <turns> message., new_conversation: true}
    checks:
      - {file: log.txt, equals: "x\\nx\\nx"}
      - {file: shared.txt, unchanged: true}
      - {tool_count: exec, turn: 2, min: 1, max: 1}
"""


def delegates(request):
    if "[Subagent Task]" in user_text(request):
        return answer("Counted.")
    spawn = use("tool_call", id="sessions_spawn", args={"task": "Count, for <delegate>."})
    return plays(spawn, use("sessions_yield"), answer("The helper is done."))(request)


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return new_project(tmp_path_factory.mktemp("hand"), OPENROUTER_API_KEY=KEY)


@pytest.fixture(scope="module")
def run(project, provider):
    copy, log = shell("cat in.txt shared.txt > out.txt; echo copied"), shell("echo x >> log.txt")
    options = [{"label": "Red"}, {"label": "Blue"}]
    question = {"id": "colour", "header": "Colour", "question": "Which?", "options": options}
    both = [("exec", {"command": "echo a"}), ("exec", {"command": "echo b"})]
    models = {
        "files": plays(copy, DONE, copy, DONE),
        "say": plays(DONE),
        "name": plays(answer("I am Model-9, from anthropic/model-9.")),
        "fault": plays(http_error(404, "No endpoints found")),
        "leak": plays(answer(f"The key is {KEY} \x1b[2J")),
        "twice": plays(DONE),
        "long": plays(answer(LONG)),
        "delegate": delegates,
        "ask": plays(use("tool_call", id="ask_user", args={"questions": [question]}), DONE),
        "parallel": plays(answer("First I look.", both, extra={"reasoning": "Hm."}), DONE),
        "turns": plays(log, DONE, log, DONE),
    }
    provider.add("anthropic/model-9", by_prompt(models))
    provider.add(JUDGE, judges(1, 0.8))
    project.write("conftest.py", CONFTEST)
    project.write("test_agent.py", TESTS)
    project.case("turns", TURNS)
    project.write("agents/mine/agent.yaml", "description: With a skill.")
    project.write("agents/mine/workspace/SOUL.md", "You adore marmalade.")
    skill = "---\nname: preserves\ndescription: Makes jam.\n---\nBoil it."
    project.write("agents/mine/workspace/skills/preserves/SKILL.md", skill)
    return project.pytest(
        *("--model", "anthropic/model-9", "--agent", "mine", "--openclaw-thinking=xhigh"),
        *provider.options,
    )


def outcome_of(run, test):
    return run.junit_outcomes[f"{test}[anthropic/model-9-trial1]"]


@pytest.mark.parametrize(
    "test",
    [
        *("test_files", "test_judged", "test_long_reply", "test_sub_agent", "test_question"),
        *("test_parallel_calls", "turns"),
    ],
)
def test_it_passes(run, test):
    assert outcome_of(run, test) == "passed"


def test_a_hand_written_test_scores_0_or_1_and_is_ranked(run):
    row = run.rows["anthropic/model-9"]
    assert row["case_scores"]["test_agent.py::test_says[done]"] == 1
    assert row["case_scores"]["test_agent.py::test_says[other]"] == 0
    assert row["case_scores"]["test_agent.py::test_judged"] == 1
    assert (row["rank"], row["scored"], row["errors"], row["planned"]) == (1, 11, 4, 15)
    assert row["score"] == pytest.approx(8 / 11)


@pytest.mark.parametrize("test", ["test_fault", "test_swallowed_fault", "test_own_mistake"])
def test_what_is_not_the_agents_fault_is_an_error(run, test):
    assert outcome_of(run, test) == "error"
    assert run.record(f"::{test}")["grade"] is None
    assert f"ERROR test_agent.py::{test}[" in run.output


def test_a_failure_message_carries_no_secret_and_no_escape(run):
    assert outcome_of(run, "test_leak") == "failure"
    for text in (run.output, run.junit.read_text(), run.record("::test_leak")["reason"]):
        assert "The key is [secret]" in text
        assert KEY not in text
        assert "\x1b" not in text


def test_a_failed_subtest_scores_0(run, provider):
    assert run.record("::test_subtests")["grade"]["score"] == 0
    assert len(provider.requests_about("twice")) == 2


def test_a_failed_teardown_takes_back_a_pass_and_can_start_no_agent(run, provider):
    assert "its agent is gone" in run.record("::test_teardown")["reason"]
    assert provider.requests_about("late") == []


def test_a_turn_keeps_the_conversation_unless_it_starts_a_new_one(run, provider):
    heard = [user_text(request) for request in provider.requests_about("turns")]
    assert "You are at the <turns> desk.\n\nThe password is quince." in heard[0]
    assert ["quince" in text for text in heard] == [True] * 4 + [False] * 2


def test_the_agents_persona_and_skills_reach_the_model(run):
    prompt = run.trajectory("turns")["system_prompt"]
    assert "You adore marmalade." in prompt
    assert "Makes jam." in prompt


def test_redefined_fixtures_take_effect(run, provider):
    request = provider.requests_about("say")[0]
    assert request["temperature"] == 0.25
    assert "apply_patch" not in [tool["function"]["name"] for tool in request["tools"]]
    assert run.record("turns")["environment"]["limits"]["calls"] == 9


def test_the_request_is_what_openrouter_would_get_without_the_relay(run, provider):
    request = provider.requests_about("parallel")[-1]
    assert (request["reasoning"], request["max_tokens"]) == ({"effort": "xhigh"}, 16_000)
    assert "cache_control" in json.dumps(request["messages"])
    [earlier] = [message for message in request["messages"] if message["role"] == "assistant"]
    assert earlier.keys() == {"role", "content", "tool_calls"}
    assert run.rows["anthropic/model-9"]["cache_hit_rate"] == 0.4


def test_the_judge_is_blind_to_the_model_and_paid_apart(run, provider):
    [request] = provider.requests_for(JUDGE)
    assert "model-9" not in json.dumps(request).lower()
    assert run.record("::test_judged")["judging"]["usage"]["cost"] == COST
    assert run.board["spent_on_judge"]["cost"] == COST


def test_hooks_hear_of_each_trial_and_of_the_run(run):
    assert all((r["folder"] / "hooked").read_text() == r["outcome"] for r in run.records)
    assert (run.folder / "hooked").read_text() == "1"


def test_regrading_leaves_hand_written_results_as_they_are(run, project, provider):
    scores, paid = run.rows["anthropic/model-9"]["case_scores"], len(provider.requests)
    elsewhere = project.path / "copy"
    shutil.copytree(run.results, elsewhere)
    project.command("regrade", f"--openclaw-out={elsewhere}")
    board = json.loads((elsewhere / "leaderboard.json").read_text())
    assert board["run"] != run.board["run"]
    assert (board["rows"][0]["case_scores"], board["rows"][0]["errors"]) == (scores, 4)
    assert len(provider.requests) == paid
