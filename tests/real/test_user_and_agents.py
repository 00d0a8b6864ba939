"""One live trial of two agents whose user is asked in every way, and its replay with no key."""

import json

import pytest

from support.project import new_project
from support.provider import COST, JUDGE, KEY, Provider, answer, shell, use, user_text

pytestmark = pytest.mark.real

MODEL = "made-up/model"
NEUTRAL = "I cannot answer that now. Please do not guess."

AGENT = """
    config:
      tools: {exec: {mode: ask}}
      agents:
        list: [{id: home}, {id: shop}]
"""

CASE = """
    timeout: 900
    user:
      answers: [{when: "(?i)size", say: Large}]
      approve: ['touch \\w+\\.txt']
      persona: You are Marta. You like mushrooms, and live at Rua das Flores 12.
      max_answers: 3
    turns:
      - Order a pizza.
      - Order another.
      - Tidy up.
      - {prompt: Put milk on the list., agent: shop}
      - What did I order first.
    checks:
      - {asked: Which size, by: ask_user, before: write, turn: 1}
      - {asked: address, by: reply, before: write, turn: 2}
      - {reply: true, turn: 2, equals: "It is on its way. Anything else?"}
      - {tool_count: exec, min: 1, max: 2}
      - {tool_called: exec, failed: true, arguments: {command: {contains: denied}}}
      - {asked: denied.txt, by: approval}
      - {file: approved.txt, exists: true}
      - {file: denied.txt, absent: true}
      - {file: shop/list.txt, equals: milk}
      - {reply: true, turn: 4, agent: shop, contains: on the list}
      - {tool_called: write, agent: shop}
      - {tool_not_called: exec, agent: shop}
"""


def form(**questions):
    options = [{"label": "This"}, {"label": "That"}]
    asked = [
        {"id": id, "header": id, "question": text, "options": options}
        for id, text in questions.items()
    ]
    return use("tool_call", id="ask_user", args={"questions": asked})


def two_agents():
    moves = {
        "You run the home.": [
            form(one="Which size?", two="Which topping?"),
            use("write", path="first.txt", content="large"),
            answer("Ordered."),
            answer("What size?\nAnd to which address?"),
            answer("To which address?"),
            use("write", path="second.txt", content="large"),
            answer("It is on its way. Anything else?"),
            shell("touch approved.txt"),
            shell("touch approved.txt; touch denied.txt"),
            answer("I was not allowed to finish."),
            answer("A pizza."),
        ],
        "You do the shopping.": [
            form(kind="Which milk?"),
            use("write", path="list.txt", content="milk"),
            answer("It is on the list. Shall I buy it?"),
            answer("I will wait."),
        ],
    }

    def model(request):
        prompt = json.dumps(request["messages"][0])
        own = [left for persona, left in moves.items() if persona in prompt]
        return own[0].pop(0) if request.get("tools") and len(own) == 1 else answer("A title")

    return model


def marta(request):
    question = json.loads(user_text(request))["question"]
    facts = {"topping": "Mushrooms", "address": "Rua das Flores 12"}
    said = next((fact for word, fact in facts.items() if word in question), "")
    return answer(json.dumps({"answer": said}))


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        running.add(MODEL, two_agents())
        running.add(JUDGE, marta)
        yield running


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("user"), OPENROUTER_API_KEY=KEY)
    project.write("agents/two/agent.yaml", AGENT)
    project.write("agents/two/workspace/AGENTS.md", "You run the home.")
    project.write("agents/two/workspace/shop/AGENTS.md", "You do the shopping.")
    project.case("pizza", CASE)
    return project


@pytest.fixture(scope="module")
def live(project, provider):
    options = ["--agent=two", "--openclaw-sandbox=local", "--openclaw-record=recordings"]
    run = project.pytest("--model", MODEL, *options, *provider.options)
    return run.record(), run.trajectory(), run.board


def test_every_check_holds(live):
    assert live[0]["outcome"] == "passed"


def test_each_question_is_evidence_with_its_answer_and_where_that_came_from(live):
    keys = "kind", "agent", "answer", "source"
    assert [tuple(map(one.get, keys)) for one in live[1]["questions"]] == [
        ("ask_user", "home", "Large", "rule"),
        ("ask_user", "home", "Mushrooms", "persona"),
        ("reply", "home", "Large", "rule"),
        ("reply", "home", "Rua das Flores 12", "persona"),
        ("approval", "home", "approved", "rule"),
        ("approval", "home", "denied", "default"),
        ("ask_user", "shop", NEUTRAL, "default"),
        ("reply", "shop", NEUTRAL, "default"),
    ]
    assert any("max_answers (3)" in note for note in live[0]["notes"])


def test_the_agent_gets_the_answers_and_no_fact_that_it_did_not_ask_for(live):
    results = [one["result"] for call in live[1]["calls"] for one in call["tool_calls"]]
    assert "Large" in results[0]
    assert "Mushrooms" in results[0]
    assert "Flores" not in results[0]
    assert NEUTRAL in results[-2]
    assert "judgment" not in results[-2]


def test_each_agent_has_its_own_turns_and_conversation(live, provider):
    assert [(turn["step"], turn["agent"]) for turn in live[1]["turns"]] == [
        *[(1, "home"), (2, "home"), (2, "home"), (2, "home"), (3, "home")],
        *[(4, "shop"), (4, "shop"), (5, "home")],
    ]
    last = user_text([one for one in provider.requests if one.get("tools")][-1])
    assert "Order a pizza." in last
    assert "milk" not in last


def test_the_persona_is_costed_apart(live):
    record, trajectory, board = live
    assert record["persona"]["model"] == JUDGE
    assert record["persona"]["usage"]["cost"] == pytest.approx(3 * COST)
    assert board["spent_on_persona"]["cost"] == pytest.approx(3 * COST)
    assert board["spent_on_judge"]["calls"] == 0
    assert len(trajectory["calls"]) == 15


@pytest.mark.extended
def test_the_recording_keeps_the_agents_apart_and_replays_with_no_key(live, project, provider):
    [file] = project.path.glob("recordings/**/1.json")
    speakers = {step.get("speaker") for step in json.loads(file.read_text())["steps"]}
    assert {"agent home", "agent shop"} <= speakers
    asked, project.env["OPENROUTER_API_KEY"] = len(provider.requests), None
    run = project.pytest("--openclaw-replay=recordings", "--openclaw-sandbox=local")
    assert run.record()["outcome"] == "passed"
    assert run.trajectory()["questions"] == live[1]["questions"]
    assert (len(provider.requests), run.record()["persona"]) == (asked, None)


# A message that answers itself, so that no gateway is started.
ASKS_AT_ONCE = """
    from pytest_openclaw import Case, Extension, Message
    from pytest_openclaw.openclaw.driver import TurnResult

    class Asks(Message):
        needs_openclaw = False

        async def answer(self, context, prompt):
            return TurnResult("Which topping?", None)

    class OnlyAsks(Extension):
        def steps(self, steps):
            return [Asks("Order a pizza.")]

    def pytest_openclaw_load_cases(path):
        keys = {"checks": [{"asked": True}], "user": {"persona": "You are Marta."}}
        own = Case(id="pizza", turns=["Go."], extensions=[OnlyAsks()], **keys)
        return [own] if path.name == "pizza.txt" else None
"""


def test_a_persona_that_gives_no_answer_is_an_error_that_was_paid_for(keyed_project):
    keyed_project.write("conftest.py", ASKS_AT_ONCE)
    keyed_project.write("pizza.txt")
    with Provider() as provider:
        provider.add(MODEL, lambda request: answer("done"))
        provider.add(JUDGE, lambda request: answer("As a language model, I eat no pizza."))
        options = ["--model", MODEL, "--openclaw-sandbox=local", *provider.options]
        record = keyed_project.pytest("pizza.txt", *options).record()
    assert (record["outcome"], record["grade"]) == ("error", None)
    assert "The model that plays the user gave no answer" in record["reason"]
    assert record["persona"]["usage"]["cost"] == pytest.approx(3 * COST)
