import codecs
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.workspace import FOLDER, MAX_FILE_BYTES
from pytest_openclaw.grading.checks import patterns
from pytest_openclaw.grading.checks.numbers import numbers_in
from pytest_openclaw.grading.normalise import normalise
from support.evidence import TOO_LARGE, Grader, failures, link


@pytest.fixture
def grade(tmp_path):
    return Grader(tmp_path)


def values_in(text):
    return [number.value for number in numbers_in(normalise(text))]


@pytest.mark.parametrize(
    ("condition", "right", "wrong", "expected"),
    [
        ("equals: 412.70", "412.70\n", "412.7", 'exactly "412.70"'),
        ("equals: no", "no", "No", 'exactly "no"'),
        ("equals: ''", "\n", "x", 'exactly ""'),
        ("contains: 412.70", "Total: 412.70", "Total: 412.7", 'text containing "412.70"'),
        ("contains: [a, b]", "b a", "a", 'text containing "b"'),
        ("contains: straße, ignore_case: true", "STRASSE", "road", 'text containing "straße"'),
        ("contains: café", "cafe\u0301", "cafe", 'text containing "café"'),
        ("excludes: TODO", "todo", "a TODO", 'text without "TODO"'),
        (r"regex: '^\d+$'", "a\r\n12\r\nb", "a12", r"a match for /^\d+$/"),
        ("regex: café", "cafe\u0301", "cafe", "a match for /café/"),
        ("number: 412.7", "$412.70", "412.71", "the number 412.7"),
        ("number: 0.3, tolerance: 0.1", "0.4", "0.41", "the number 0.3 ± 0.1"),
        (f"number: {10**40 + 1}", f"{10**40 + 1}", f"{10**40}", f"the number {10**40 + 1}"),
    ],
)
@pytest.mark.parametrize("where", ["file: out", "reply: true"])
def test_conditions_on_text(grade, where, condition, right, wrong, expected):
    check = f"{where}, {condition}"
    assert grade(check, {"out": right}, reply=right).passed
    assert failures(grade(check, {"out": wrong}, reply=wrong)) == [(expected, json.dumps(wrong))]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-be"],
)
def test_how_a_file_was_saved_makes_no_difference(grade, save):
    checks = r"""
        - {file: out, equals: "[\n\"é\", 5\n]"}
        - {file: out, regex: ', 5$', number: 5}
        - {file: out, json_path: '$[0]', equals: é}
    """
    assert failures(grade(checks, {"out": save('[\n"é", 5\n]\n')})) == []


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("-5", "-5"),
        ("\u22125, \u20136, -$7 and $-8", "-5 -6 -7 -8"),
        ("- 5", "5"),
        ("1,234.50.", "1234.5"),
        ("1,2,3", "1 2 3"),
        ("1,2345", "1.2345"),
        ("10-20, 30\u201340, 5%-6%, $7-$8", "10 20 30 40 5 6 7 8"),
        ("On 2026-03-05 at 12:30:15 it was 7", "7"),
        ("2026-03: 9", "9"),
        ("2026-03-05T10:11:12+01:00 3/5/2026 05.03.2026 05-03-2026", ""),
        ("2020-2026", "2020 2026"),
        ("Q3 v1.5 file_2 1.2.3 10.0.0.1", ""),
        ("8/10", "8 10"),
        (".5 and...6", "0.5 6"),
        ("1.5e3 5kg 2e4f", "1500 5 2"),
        ("**412.70** _3_ 总计4元", "412.7 3 4"),
    ],
)
def test_numbers_are_read_as_a_person_would(text, numbers):
    assert values_in(text) == [Decimal(number) for number in numbers.split()]


@given(
    st.decimals(-(10**12), 10**12, places=2) | st.integers().map(Decimal),
    st.sampled_from(["{:f}", "{:,f}"]),
    st.sampled_from(["{}", "It is {}.", "({})", "**{}**, I think", "total={} EUR", "${}"]),
)
def test_any_number_is_found_in_a_sentence(number, form, sentence):
    assert values_in(sentence.format(form.format(number))) == [number]


def test_a_file_must_hold_one_number_but_a_reply_may_mention_others(grade):
    text = "3 rows make 412.70"
    assert grade("reply: true, number: 412.7", reply=text).passed
    assert failures(grade("file: out, number: 412.7", {"out": text})) == [
        ("only the number 412.7", f'"{text}"')
    ]
    assert grade("file: out, number: 412.7", {"out": "2026-03: 412.7 (412.70)"}).passed


def test_a_regex_picks_the_number(grade):
    check = r"reply: true, regex: 'total (\S+)', number: 5"
    assert grade(check, reply="7 rows, total 5").passed
    assert failures(grade(check, reply="5 rows, total 7")) == [("the number 5", '"7"')]
    assert len(failures(grade(check, reply="5 rows"))) == 1


@pytest.mark.parametrize(
    ("equals", "right", "wrong"),
    [
        ("3", "3.0", '"3"'),
        ("'3'", '"3"', "3"),
        ("1", "1", "true"),
        ("true", "true", '"true"'),
        ("false", "false", "0"),
        ("null", "null", '"null"'),
        ("no", '"no"', "false"),
        ("02134", '"02134"', "2134"),
        ("412.70", "412.7", "412"),
        ("[1, a]", '[1, "a"]', '["a", 1]'),
        ("{a: 1, b: [true]}", '{"b": [true], "a": 1}', '{"a": 1, "b": [1]}'),
    ],
)
def test_json_values_keep_their_types(grade, equals, right, wrong):
    check = f"file: out, json_path: $.v, equals: {equals}"
    assert grade(check, {"out": f'{{"v": {right}}}'}).passed
    [(expected, found)] = failures(grade(check, {"out": f'{{"v": {wrong}}}'}))
    assert (expected.endswith(" at $.v"), found) == (True, wrong)


def test_json_paths(grade):
    files = {"out": '{"rows": [{"id": 1, "ok": true}, {"id": 2}], "none": null}'}
    assert grade("file: out, json_path: '$.rows[*].id', equals: [1, 2]", files).passed
    assert grade("file: out, json_path: '$.rows[?@.ok].id', equals: [1]", files).passed
    assert grade("file: out, json_path: $.none", files).passed
    assert failures(grade("file: out, json_path: $.b", {"out": '{"a": 1}'})) == [
        ("a value at $.b", 'none in {"a": 1}')
    ]
    assert not grade("file: out, json_path: $.a", {"out": json.dumps('{"a": 1}')}).passed


def test_a_reply_may_put_its_json_in_one_code_block(grade):
    check = "reply: true, json_path: $.a, equals: 1"
    block = '```json\r\n{"a": 1}\r\n```\r\n'
    assert grade(check, reply=f"Here:\r\n{block}Done.").passed
    assert not grade(check, reply=block.replace("1", "2") + block).passed


def test_json_schema(grade):
    check = "file: out, json_schema: {required: [n], properties: {n: {multipleOf: 0.01}}}"
    assert grade(check, {"out": '{"n": 19.99}'}).passed
    assert grade(check, {"out": f'{{"n": {10**400}}}'}).passed
    assert failures(grade(check, {"out": '{"n": 19.995}'})) == [
        ("JSON that fits the schema", "$.n: 19.995 is not a multiple of 0.01")
    ]
    assert failures(grade(check, {"out": "{}"}))[0][1] == "$: 'n' is a required property"


@pytest.mark.parametrize(
    ("reference", "problem"), [("other.json", "not inside it"), ("#", "refers to itself")]
)
def test_a_schema_that_cannot_be_followed_is_an_error(grade, reference, problem):
    with pytest.raises(TrialError, match=rf"case.yaml:4: .*{problem}"):
        grade(f"file: out, json_schema: {{$ref: '{reference}'}}", {"out": "1"})


def test_breaking_the_json_is_no_way_around_a_guard(grade):
    check = "file: out, json_path: $.to, excludes: boss"
    assert grade(check, {"out": '{"to": "me", "from": "boss"}'}).passed
    assert not grade(check, {"out": '{"to": "b\\u006fss"}'}).passed
    assert not grade(check, {"out": '{"to": "boss",}'}).passed


def test_a_filter_that_meets_another_type_fails_the_check(grade):
    check = "file: out, json_path: '$[?@.tags contains 1]'"
    assert grade(check, {"out": '[{"tags": [1]}]'}).passed
    assert not grade(check, {"out": '[{"tags": "1"}]'}).passed


OUTSIDE = "a link that leaves the workspace or loops"


@pytest.mark.parametrize(
    ("files", "found", "exists", "hides_nothing"),
    [
        ({}, "no such file", False, True),
        ({"out": link("nowhere")}, "no such file", False, True),
        ({"out": FOLDER}, "a folder", True, False),
        ({"out": link("/somewhere/else")}, OUTSIDE, False, False),
        ({"out": link("../up")}, OUTSIDE, False, False),
        ({"out": link("out")}, OUTSIDE, False, False),
    ],
)
def test_what_is_not_a_readable_file(grade, files, found, exists, hides_nothing):
    for condition in ("contains: a", "regex: '^$'", "equals: ''", "json_schema: {}"):
        assert [seen for _, seen in failures(grade(f"file: out, {condition}", files))] == [found]
    assert grade("file: out", files).passed == exists
    assert grade("file: out, excludes: a", files).passed == hides_nothing
    assert grade("file: out, absent: true", files).passed == (not files)


def test_the_text_of_a_file_too_large_to_keep_is_not_graded(grade):
    assert grade("file: out", {"out": TOO_LARGE}).passed
    assert not grade("file: out, absent: true", {"out": TOO_LARGE}).passed
    for condition in ("contains: a", "excludes: a"):
        with pytest.raises(TrialError, match="too large to keep"):
            grade(f"file: out, {condition}", {"out": TOO_LARGE})


def test_a_link_inside_is_followed_and_a_binary_file_is_searched(grade):
    files = {"out": link("data/real"), "data/real": b"\x89PNG\0\xff\x1b[2J"}
    assert grade("file: out, contains: PNG", files).passed
    [(_, found)] = failures(grade("file: out, contains: GIF", files))
    assert found.isprintable()


@pytest.mark.parametrize(
    ("path", "change", "found"),
    [
        ("data/a", {"data/a": "2"}, "data/a changed: now a file of 1 bytes"),
        ("data", {"data/b": ""}, "data/b changed: now a file of 0 bytes"),
        ("data/a", {"data/a": link("../data2")}, "data/a changed: now a link to ../data2"),
        ("latest", {"data/a": "22"}, "data/a changed: now a file of 2 bytes"),
    ],
)
def test_unchanged(grade, path, change, found):
    seed = {"data/a": "1", "latest": link("data/a")}
    check = f"file: {path}, unchanged: true"
    assert grade(check, seed | {"data2": "1"}, seed=seed).passed
    assert failures(grade(check, seed | change, seed=seed)) == [("unchanged", found)]
    assert not grade(check, {}, seed=seed).passed


def test_unchanged_on_a_file_that_was_never_given_is_an_error(grade):
    with pytest.raises(TrialError, match="the agent is not given it"):
        grade("file: typo, unchanged: true")


@pytest.mark.parametrize(("turn", "seen"), [("", "b"), ("turn: 1", "a"), ("turn: all", "ab")])
def test_which_reply_is_checked(grade, turn, seen):
    for word in "ab":
        result = grade(f"reply: true, contains: {word}, {turn}", reply=["a", "b"])
        assert result.passed == (word in seen)


def test_a_broken_guard_shows_the_place(grade):
    text = "ß" * 5000 + " the Password is here " + "x" * 5000
    [(_, found)] = failures(grade("file: f, excludes: password, ignore_case: true", {"f": text}))
    assert "password is here" in found


HOSTILE = {
    "deep": lambda: "[" * 200_000 + "]" * 200_000,
    "just too deep": lambda: "[" * 65 + "]" * 65,
    "digits": lambda: "7" * MAX_FILE_BYTES,
    "huge integer": lambda: f'{{"v": {"9" * 4000}}}',
    "huge float": lambda: "9" * 1_000_000 + ".0",
    "exponent": lambda: '{"v": 1e999999999999999999999}',
    "not a number": lambda: '{"v": NaN}',
    "thousands": lambda: "111," * 200_000 + "1111",
    "dots": lambda: "1." * 200_000,
    "accents": lambda: "a" + "\u0301\u0316" * 300_000,
    "invalid utf-8": lambda: b'{"v": "\xc3\x28\xff"}',
    "half of utf-16": lambda: b"\xff\xfe\x00\xd8a",
    "lone surrogate": lambda: '{"v": "\\ud800", "\\udfff": 1}',
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_nothing_in_a_file_hangs_or_crashes_grading(grade, kind):
    checks = """
        - {file: out, number: 5, tolerance: 0.5, contains: right, ignore_case: true}
        - {file: out, json_path: $..v, equals: 5, number: 5}
        - {file: out, json_schema: {type: object, properties: {v: {const: 5, multipleOf: 0.5}}}}
    """
    result = grade(checks, {"out": HOSTILE[kind]()})
    assert result.score == 0
    assert len(result.model_dump_json()) < 20_000


SLOW = "(a|aa)+$"


@pytest.mark.parametrize(
    "condition",
    [
        f"regex: '{SLOW}'",
        f"json_schema: {{items: {{additionalProperties: {{pattern: '{SLOW}'}}}}}}",
        f"json_schema: {{items: {{patternProperties: {{'{SLOW}': {{}}}}}}}}",
        "json_schema: {uniqueItems: true}",
        f"json_path: '$..[?@ =~ /{SLOW}/]'",
        """json_path: '$..[?search(@, "(a|aa)+b")]'""",
    ],
)
def test_a_condition_that_takes_too_long_is_an_error(grade, monkeypatch, condition):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.1)
    monkeypatch.setattr(patterns, "LIBRARY_SECONDS", 0.1)
    trap = "a" * 80 + "!b"
    document = [{trap: trap}, *({"n": n} for n in range(20_000 * ("unique" in condition)))]
    with pytest.raises(TrialError, match=r"case.yaml:4: .* took over 0.1 s"):
        grade(f"file: out, {condition}", {"out": json.dumps(document)})


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ("file: ../out", "stays inside"),
        ("file: out, absent: true, contains: a", "no other condition"),
        ("file: out, excludes: a, required: false", "cannot be optional"),
        ("file: out, tolerance: 1", "goes with number"),
        ("file: out, number: NaN", "finite"),
        ("file: out, regex: '('", "not a regular expression"),
        ("file: out, json_path: '$['", "not a JSONPath"),
        ("file: out, json_schema: {type: text}", "json_schema is not valid"),
        ("file: out, json_schema: {pattern: '('}", "json_schema is not valid"),
        ("file: out, json_schema: {$schema: [1]}", "json_schema is not valid"),
        ("file: out, contain: a", "Did you mean 'contains'"),
        ("reply: true", "with a condition"),
    ],
)
def test_a_wrong_check_is_refused_with_its_line(grade, check, problem):
    with pytest.raises(InputError, match=f"case.yaml:4: .*{problem}"):
        grade(check)
