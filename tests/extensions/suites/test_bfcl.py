"""Collecting BFCL's files, and its rules for calls."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw import Evidence, Subject, Trajectory
from pytest_openclaw.core.trajectory import ModelCall, read_tool_call
from pytest_openclaw.extensions.suites.bfcl.grading import ExpectedCalls, fault_in_calls
from pytest_openclaw.extensions.suites.bfcl.loader import load
from pytest_openclaw.extensions.suites.bfcl.rows import Function
from support.bfcl import HEAT, OVEN, SCALE, WEIGH, function, row, write_rows
from support.collecting import Collecting, refusal

FLOATS = {"type": "array", "items": {"type": "float"}}
WORDS = {"type": "array", "items": {"type": "string"}}
DICTS = {"type": "array", "items": {"type": "dict"}}
TIN = {"size": ["Large"], "lid": [True, ""]}
RULES = [
    # The schema's type, the accepted values, values that pass, and values that fail.
    ("integer", [5], [5], [5.0, "5", 6, None]),
    ("integer", [1], [1], [True]),
    ("float", [5.0], [5, 5.0], ["5.0", 5.1, 10**400]),
    ("boolean", [True, ""], [True], [1, "true", "", None]),
    ("string", ["St. Ives, 'UK'"], ['st_ives "uk"'], ["St. Ives,\t'UK'", "St Ives UK"]),
    ("string", ["a", ""], ["", "A"], [None]),
    ("string", ["", None], [None], ["a"]),
    ("any", [7], [7], ["7"]),
    (FLOATS, ["my_list"], ["my_list"], ["My List", [1.0]]),
    (FLOATS, [[1.0, 2.0]], [[1.0, 2.0]], [[1, 2], [2.0, 1.0], [1.0], []]),
    (FLOATS, [[1.0, 2.0], ""], [[1, 2], []], [[1]]),
    (WORDS, [["New York", ["A"]]], [], [["new-york", ["a"]]]),
    (WORDS, [["New York"]], [["new-york"]], ["New York"]),
    (
        "dict",
        [TIN],
        [{"size": "large"}, {"size": "LARGE", "lid": 1}],
        [{}, {"size": "Large", "x": 1}],
    ),
    (DICTS, [[TIN]], [[{"size": "large"}]], [[], [{"size": "small"}], [{"size": "large"}] * 2]),
]


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def expecting(schema, accepted, required=()):
    return ExpectedCalls(Function(**function("f", required, x=schema, y="string")), {"x": accepted})


@pytest.mark.parametrize(("schema", "accepted", "right", "wrong"), RULES)
def test_rules_for_a_value(schema, accepted, right, wrong):
    expected = expecting(schema, accepted)
    passes = [not expected.fault_in(("f", {"x": value})) for value in [*right, *wrong]]
    assert passes == [True] * len(right) + [False] * len(wrong)


def test_rules_for_which_arguments_are_given():
    assert expecting("integer", [1, ""]).fault_in(("f", {})) is None
    assert expecting("integer", [1, ""], ["x"]).fault_in(("f", {})) == "no x"
    assert expecting("integer", [1]).fault_in(("f", {})) == "no x"
    assert "y, which is not" in expecting("integer", [1]).fault_in(("f", {"x": 1, "y": ""}))
    assert expecting("integer", [1]).fault_in(("F", {"x": 1})) == "a call of F"


def test_calls_match_in_any_order_but_none_is_given_back():
    one, two = ("f", {"x": 1}), ("f", {"x": 2})
    expected = [expecting("integer", [1, 2]), expecting("integer", [1])]
    assert fault_in_calls([two, one], expected) is None
    assert "x is 2" in fault_in_calls([one, two], expected)
    assert fault_in_calls([two, one, one], expected).startswith("3 calls")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("size"), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(JSON)
def test_any_value_gets_a_verdict_that_names_the_argument(value):
    for schema, accepted, *_ in RULES:
        fault = expecting(schema, accepted).fault_in(("f", {"x": value}))
        assert fault is None or fault.startswith("x is ")


def passes(case, *answers):
    calls = [
        ModelCall(turn=1, tool_calls=[read_tool_call("", *call, 1) for call in answer])
        for answer in answers
    ]
    evidence = Evidence(Trajectory(calls=calls), {}, {})
    results = case.rule.examine(Subject(evidence, case.path.parent, None))
    return case.rule.score(results, None, evidence).passed


def test_only_the_first_answer_is_graded(project):
    file = write_rows(project, row("multiple_0", [HEAT]), row("irrelevance_0"))
    heat, nothing = load(file)
    right, broken = ("oven.heat", '{"degrees": 180}'), ("oven.heat", '{"degrees": ')
    assert passes(heat, [right], [])
    assert not passes(heat, [("oven", "{}")], [right])
    assert not passes(heat, [broken])
    assert passes(nothing, [])
    assert passes(nothing, [broken])
    assert not passes(nothing, [right])
    assert not passes(nothing)  # A model that never answered has not declined.


def test_rows_become_cases_and_other_categories_are_skipped(project):
    rows = [row("live_parallel_multiple_3-1-0", [HEAT, WEIGH], [OVEN, SCALE]), row("irrelevance_2")]
    write_rows(project, *rows, row("multi_turn_base_0"), row("multi_turn_base_1"))
    write_rows(project, row("multi_turn_base_2"), name="more.jsonl")
    project.write("data/other.json", '{"id": "faq_1", "question": "Why?", "function": []}')
    parallel, irrelevant, skipped, _ = (one.case for one in project.collect("data").plan)
    assert (parallel.domain, irrelevant.id) == ("live_parallel_multiple", "bfcl/irrelevance_2")
    assert [(move.tool, move.arguments) for move in parallel.reference[0].calls] == [
        ("oven.heat", {"degrees": 180, "mode": "fan assisted"}),
        ("read", {"grams": [1.0, 2.5]}),
    ]
    assert parallel.tools.schemas()[1]["function"]["parameters"] == {
        "type": "object",
        "properties": {"grams": {"type": "array", "items": {"type": "number", "format": "float"}}},
        "required": ["grams"],
    }
    assert "multi_turn_base (2 rows) is not run" in skipped.skip


def test_a_row_that_nothing_can_pass_has_no_reference(project):
    file = write_rows(project, row("simple_0", [{"oven.heat": {"degrees": []}}]))
    assert load(file)[0].reference == ()


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: "\r\n\r\n".join(map(json.dumps, rows)).encode("utf-16"),
        lambda rows: json.dumps(rows, indent=2, sort_keys=True).encode("utf-8-sig"),
    ],
)
def test_files_are_read_as_people_save_them(project, save):
    rows = [row("simple_python_0", [HEAT]), row("irrelevance_0")]
    file = write_rows(project, *rows)
    clean = [(case.turns, case.tools, case.reference) for case in load(file)]
    file.write_bytes(save([question for question, _ in rows]))
    assert len(project.collect(file).cases) == 2
    assert [(case.turns, case.tools, case.reference) for case in load(file)] == clean


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (row("simple_0", [HEAT]), "kitchen.json:2: simple_0: line 1 has this id too"),
        (row("simple_1"), "kitchen.json:2: simple_1: data/possible_answer/kitchen.json has no"),
        (row("simple_1", [WEIGH]), "answer/kitchen.json:2: simple_1: the question does not offer"),
        (
            row("simple_1", [{"oven.heat": {"degrees": 1}}]),
            ":2: simple_1: degrees should be a list",
        ),
        (row("simple_1", [HEAT], [OVEN, OVEN]), ":2: simple_1: two functions have the same name"),
        (row("simple_1", [HEAT], [{}]), ":2: simple_1: name is missing"),
        (({"id": "x_1", "a": float("nan")}, None), ":2: this row is not valid JSON"),
    ],
)
def test_a_bad_row_is_named_with_its_line(project, second, said):
    assert said in refusal(load, write_rows(project, row("simple_0", [HEAT]), second))


def test_missing_answers_are_named(project):
    file = write_rows(project, row("simple_0"))
    assert "should be in data/possible_answer/kitchen.json" in refusal(load, file)
