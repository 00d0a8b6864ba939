"""Reading test.yaml, and the prompts that come of it."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_openclaw import InputError
from support.collecting import Collecting, refusal
from support.pae import REPLIED, Checkout, loaded

HEAD = "schema_version: 1\ncase_id: birds\ntitle: Birds\nrunner: {type: openclaw, extra: 1}\n"
FULL = f"""{HEAD}rubric:
input:
  attachments:
  messages:
    - role: user
      name: null
      content: |
        Count the café's birds.
  context:
    locale: never sent
    openclaw: {{expected_artifact: n.md, careful: yes, é: 1.50, at: "12:30", none: ~}}
"""


@pytest.fixture
def checkout(project):
    return Checkout(project)


def say(content, role="user", **more):
    return {"role": role, "content": content, **more}


def prompts(path):
    return [turn.prompt for turn in loaded(path).turns]


def test_messages_attachments_and_hints_go_in_one_prompt(checkout):
    checkout.project.write("configs/cases/birds/in/seen.txt", b"wren\r\n\xff")
    given = {
        "messages": [say("Be brief.\n", "system"), say("Count.", name="Ann")],
        "attachments": ["in/seen.txt"],
        "context": {"openclaw": {"expected_artifact": "n.md"}},
    }
    assert prompts(checkout.case(input=given)) == [
        "[1] system\nBe brief.\n\n\n[2] user (Ann)\nCount.\n\n[attachment] seen.txt\n"
        'wren\r\n\ufffd\n\n[openclaw_hints]\n{\n  "expected_artifact": "n.md"\n}'
    ]


def test_only_the_first_turn_carries_the_rest(checkout):
    turns = [say("One."), say("Two.\n", "assistant", name="Bo")]
    given = {
        "messages": [say("Hush.", "system")],
        "turns": turns,
        "context": {"openclaw": {"a": 1}},
    }
    assert prompts(checkout.case(input=given)) == [
        "[initial_context]\n[1] system\nHush.\n\n[user_turn] user\nOne.\n\n"
        '[openclaw_hints]\n{\n  "a": 1\n}',
        "[user_turn] assistant (Bo)\nTwo.",
    ]
    assert prompts(checkout.case(input={"turns": turns}))[0] == "[user_turn] user\nOne."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hints_mean_what_they_do_in_plain_yaml_however_the_file_is_saved(pytester, encoding):
    project = Collecting(pytester)
    saved = FULL.replace("\n", "\r\n").encode(encoding)
    path = project.write("configs/cases/birds/test.yaml", saved)
    hints = {"at": "12:30", "careful": True, "expected_artifact": "n.md", "none": None, "é": 1.5}
    assert len(project.collect("configs").cases) == 1
    assert prompts(path) == [
        f"[1] user\nCount the café's birds.\n\n\n[openclaw_hints]\n{json.dumps(hints, indent=2)}"
    ]


@pytest.mark.parametrize(
    ("name", "format", "content", "expected"),
    [
        ("m.yaml", None, "Hello.", ["user (Ann)\nHello."]),
        ("m.json", None, '{"content": "Hi.", "role": "tool", "mood": 1}', ["tool (Ann)\nHi."]),
        ("m.txt", "json", '\t"Tab\\u0021"', ["user (Ann)\nTab!"]),
        ("m.yml", None, "[{content: A, name: null}, {content: B}]", ["user\nA", "user (Ann)\nB"]),
        ("m.yaml", None, "messages: [{content: A, name: Bo}]", ["user (Bo)\nA"]),
    ],
)
def test_sources(checkout, name, format, content, expected):
    checkout.project.write(f"configs/cases/birds/{name}", content)
    turn = {"role": "user", "name": "Ann", "source": {"path": name, "format": format}}
    sent = prompts(checkout.case(input={"turns": [turn]}))
    assert sent == [f"[user_turn] {text}" for text in expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "m.json: cannot be read"),
        ("{\n,", "m.json:2: not valid JSON"),
        ('["a"]', "m.json: a source holds text, a message or a list"),
        ('{"role": "boss"}', "m.json: role should be"),
    ],
)
def test_a_bad_source_is_an_error_of_its_case_alone(checkout, content, message):
    if content:
        checkout.project.write("configs/cases/birds/m.json", content)
    turn = {"role": "user", "source": {"path": "m.json"}}
    case = loaded(checkout.case(input={"turns": [turn]}))
    assert case.skip is None
    assert message in refusal(case.read_seed)


CHECK = "input: {}\ndeterministic_checks:\n- check_id: a\n  "


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("tags: []", ":1: input is missing"),
        ("input: {}\nrubrik: {}", ":6: unknown key \"rubrik\". Did you mean 'rubric'?"),
        ("input:\n  turns:\n  - role: user", ":7: a message takes either content or source"),
        ("input:\n  context: {openclaw: [a]}", ":6: context.openclaw should be keys and values"),
        ("input: {}\nrubric:\n  scale: {min: 10}", ":7: a scale's max must be more"),
        (f"{CHECK}dimensions: [task]", ":7: a check takes either declarative or python_hook"),
        (f"{CHECK}declarative: {{kind: file_exist}}", "Did you mean 'file_exists'?"),
        (f"{CHECK}declarative: {{kind: tool_call_count, count: -1}}", ":8: count should be"),
        (f"{CHECK}declarative: {{kind: output_artifact_present}}", ":8: give artifact_id"),
        (f"{CHECK}python_hook: {{callable_name: f}}", ":8: a hook takes either path or import"),
        (
            f"{CHECK}declarative: {{kind: openclaw_workspace_file_present, relative_path: a, "
            "contains: b, contains_any: [c]}",
            ":8: contains cannot go together",
        ),
    ],
)
def test_a_wrong_case(project, rest, message):
    assert message in refusal(loaded, project.write("configs/cases/birds/test.yaml", HEAD + rest))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.integers(0, len(FULL)), st.integers(0, 12), st.text(" \n:-[]{}&*=~'0xa_", max_size=4))
def test_a_damaged_file_loads_or_is_refused_in_words(project, start, length, inserted):
    path = project.write(
        "configs/cases/b/test.yaml", FULL[:start] + inserted + FULL[start + length :]
    )
    try:
        outcome = loaded(path).id
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("personal_agent_eval/", str(path)))


def test_what_cannot_run_is_skipped_with_the_reason(checkout):
    assert "llm_probe" in loaded(checkout.case(runner="llm_probe")).skip
    assert "input is empty" in loaded(checkout.case(input={})).skip


def test_an_expected_artifact_cannot_leave_the_workspace(checkout):
    hints = {"expected_artifact": ["./a.md", "../b.md", "/etc/c", 4, "d/../e.md"]}
    case = loaded(checkout.case(input={"context": {"openclaw": hints}}))
    assert case.outputs == ("a.md", "e.md")


def test_what_is_collected(pytester):
    checkout = Checkout(project := Collecting(pytester))
    checkout.case("coast/gulls", REPLIED, tags=["openclaw", " sea birds ", "skip", "easy", "easy"])
    checkout.case("owls", runner="llm_probe")
    checkout.agent()
    for folder in ("cases/owls", "cases/coast/gulls/hooks", "agents/warden/workspace"):
        project.write(f"configs/{folder}/test_data.py", "raise SystemExit")
    project.write("ci/test.yaml", "case_id: 7\nrunner: linux\ninput: x\n")
    collected = project.collect("--strict-markers")
    assert collected.cases == ["personal_agent_eval/gulls", "personal_agent_eval/owls"]
    gulls = collected.plan[0].case
    assert (gulls.domain, gulls.tags) == (
        "coast",
        ("easy", "tag_openclaw", "sea_birds", "tag_skip"),
    )
    assert collected.code == 0

    project.write("configs/cases/empty/test.yaml")
    assert "configs/cases/empty/test.yaml: the file should be keys" in project.collect().output
