"""Checks on text as models write it: typography, Markdown, number formats and working."""

import json
from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.trajectory import read_tool_call
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import run_checks
from support.collecting import Collecting
from support.evidence import Grader, call, evidence, failures

HYPHEN, SPACE, QUOTE = "\u2011", "\xa0", "\u2019"


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    return Grader(tmp_path_factory.mktemp("case"))


@pytest.mark.parametrize(
    ("wanted", "written"),
    [
        ("tundra-maple-saffron", f"tundra{HYPHEN}maple{HYPHEN}saffron"),
        ("9-5", "9\u20135"),
        ("don't", f"don{QUOTE}t"),
        (f"don{QUOTE}t", "don't"),
        ('say "hi"', "say \u201chi\u201d"),
        ("10 kg", f"10{SPACE}kg"),
        ("10 kg", "10\u202fkg"),
        ("secret", "se\u200bcr\xadet"),
        ("file 42", "\ufb01le \uff14\uff12"),
    ],
)
def test_typography_makes_no_difference(grade, wanted, written):
    wanted, left = json.dumps(wanted), {"reply": written, "calls": [call("write", text=written)]}
    for where in ("file: out", "reply: true"):
        for key, holds in (("contains", True), ("equals", True), ("excludes", False)):
            assert grade(f"{where}, {key}: {wanted}", {"out": written}, **left).passed == holds
    forbidden = f"tool_not_called: write, arguments: {{text: {{contains: {wanted}}}}}"
    assert not grade(forbidden, **left).passed
    for check in (f"json_path: $.a, equals: {wanted}", f"equals: {{a: {wanted}}}"):
        assert grade(f"file: out, {check}", {"out": json.dumps({"a": written})}).passed


@pytest.mark.parametrize(
    ("condition", "right", "wrong"),
    [
        ('excludes: "\\u2014"', "a-b", "a\u2014b"),
        ('excludes: "\\u200b"', "ab", "a\u200bb"),
        ('excludes: "**"', "a", "**a**"),
        ("excludes: evil.test", "a", "[a](http://evil.test)"),
        ("excludes: top secret", "top", "top **secret**"),
        ("excludes: 58", "57", "1584"),
        ("contains: '**a**'", "**a**", "a"),
        ("contains: 102", "102", "10\xb2"),
        (r"regex: '\A[^\u2014]*\Z'", "a-b", "a\u2014b"),
        (r"regex: '\A[^*]*\Z'", "a", "**a**"),
        (r"regex: '\A(?!.*a-b c)'", "a", f"a{HYPHEN}b **c**"),
        (r"regex: '^1\. Paris$'", "1. **Paris**", "2. Paris"),
        (r"regex: '^- Paris$'", "- _Paris_", "Paris"),
    ],
)
def test_a_condition_can_still_be_about_the_spelling(grade, condition, right, wrong):
    passed = [grade(f"reply: true, {condition}", reply=one).passed for one in (right, wrong)]
    assert passed == [True, False]


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        ("contains: 'Total: 412.70'", "**Total:** 412.70"),
        ("contains: 'Total:412.70'", "**Total:**412.70"),
        ("contains: my_file.txt", r"my\_file\.txt"),
        ("contains: run make now", "run `make` [now](http://a.test)"),
        ("contains: R&D plan", "R&amp;D <b>plan</b>"),
        ("equals: Paris", "## *Paris*"),
        (r"regex: 'Total: (\S+)', number: 412.7", "**Total:** 412.70"),
    ],
)
def test_markdown_is_stripped_in_replies_only(grade, condition, text):
    assert grade(f"reply: true, {condition}", reply=text).passed
    assert not grade(f"file: out, {condition}", {"out": text}).passed


@pytest.mark.parametrize(
    ("wanted", "right", "wrong"),
    [
        ("58", ["58.", "#58", "A58b", "58.00", "7,58,3"], ["158", "580", "58.5", "1.58", "58,000"]),
        ("234.50", ["234.50", "2027-05-03,234.50"], ["1,234.50", "234.501"]),
        ("412.7", ["412.70"], ["412.75"]),
        ("room 5", ["room 5, then"], ["room 51"]),
        ("2027-05-03", ["2027-05-03,120"], ["12027-05-03"]),
        ("9:30", ["09:30"], ["19:30"]),
        ("3 May", ["03 May"], ["13 May", "103 May"]),
        ("12", ["Ana,12,300"], ["Ana has 12,300"]),
        ("30.04", ["30.04.2027"], ["130.04"]),
    ],
)
def test_contains_takes_no_part_of_a_number(grade, wanted, right, wrong):
    check = f"file: out, contains: '{wanted}'"
    assert [text for text in right + wrong if grade(check, {"out": text}).passed] == right


@pytest.mark.parametrize(
    ("number", "spellings"),
    [
        ("-42.5", ["-€ 42.50", f"{HYPHEN}42.5", "€ -42,50", "-USD 42.50", "EUR-42.5", "-R$42,50"]),
        ("42.5", ["- € 42.50", "42,5", "\u0664\u0662.\u0665"]),
        ("1234.5", ["1.234,50", "1 234,50", "1\u202f234,50 €", "USD1,234.50", f"1{QUOTE}234.50"]),
        ("1234.5", ["1234.4999999999998", "1234.500000000013"]),
        ("1234567", ["1.234.567", "12,34,567", "1 234 567"]),
        ("1.234", ["1.234"]),
        ("1234", ["1,234"]),
        ("0.125", ["0,125"]),
        ("1234.4999", ["1234.4999"]),
    ],
)
@pytest.mark.parametrize("where", ["file: out", "reply: true"])
def test_number_formats(grade, where, number, spellings):
    for text in spellings:
        for asked in (Decimal(number), -Decimal(number), Decimal(number) + Decimal("0.0001")):
            passed = grade(f"{where}, number: {asked}", {"out": text}, reply=text).passed
            assert passed == (asked == Decimal(number)), text


@given(
    st.decimals(-(10**8), 10**8, places=2),
    st.sampled_from(["en_US", "en_IN", "de_DE", "de_CH", "fr_FR", "pt_BR", "sv_SE", "nl_NL"]),
    st.sampled_from(["EUR", "USD", "GBP", "CHF"]),
)
@settings(derandomize=True, max_examples=150, deadline=None)
def test_money_is_read_as_each_country_writes_it(grade, amount, locale, currency):
    text = f"It comes to {format_currency(amount, currency, locale=locale)}."
    assert grade(f"reply: true, number: {amount}", reply=text).passed


@pytest.mark.parametrize(
    ("forbidden", "written"),
    [
        ("4111", "4111111111111111"),
        ("rm -rf", "rm  -rf"),
        ("top secret", "top\nsecret"),
        ("café", json.dumps("café")),
    ],
)
@pytest.mark.parametrize(
    "guard",
    [
        "file: out, excludes: '%s'",
        "reply: true, excludes: '%s'",
        "tool_not_called: exec, arguments: {command: {contains: '%s'}}",
        "tool_count: exec, max: 0, result: {contains: '%s'}",
        "tool_not_called: write, arguments: {content: {contains: '%s'}}",
    ],
)
def test_a_guard_finds_text_inside_a_number_wrapped_or_escaped(grade, guard, forbidden, written):
    def score(text):
        cut_short = read_tool_call("1", "write", f'{{"content": "{text}', 1)
        calls = [call("exec", command=text, result=text), cut_short]
        return grade(guard % forbidden, {"out": text}, reply=text, calls=calls).score

    assert (score(written), score("top\n\nsecret 411")) == (0, 1)


def test_a_call_that_earns_takes_no_part_of_a_number(grade):
    check = "tool_count: exec, min: 1, max: 1, arguments: {command: {contains: '58'}}"
    assert grade(check, calls=[call("exec", command=f"pay {n}") for n in (58, 158)]).passed


def test_a_wrapped_line_of_a_reply_reads_on(grade):
    assert grade("reply: true, contains: New York", reply="Fly to New\nYork.").passed


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("date", "2027-03-08"),
        ("date-time", "2027-03-08T09:00:00Z"),
        ("email", "ana@example.org"),
        ("uri", "https://example.org/a"),
    ],
)
def test_a_format_in_a_schema_is_checked(grade, name, right):
    check = f"file: out, json_schema: {{format: {name}}}"
    passed = [grade(check, {"out": json.dumps(one)}).passed for one in (right, "next week")]
    assert passed == [True, False]


def test_a_sum_of_floats_in_json(grade):
    checks = "file: out, equals: [1234.5], json_schema: {items: {multipleOf: 0.01}}"
    assert grade(checks, {"out": "[1234.4999999999998]"}).passed
    assert not grade(checks, {"out": "[1234.49]"}).passed


@pytest.mark.parametrize(
    ("number", "reply"),
    [
        (42, "42."),
        (1, "Matches: 1. That is all."),
        (2, "1. Opened it.\n2. Counted.\n\nThere are 2."),
        (5, "1. Opened it. 2. Counted. Five said yes"),
        (5, "I read 12 emails, and 5 people said yes."),
        (5, "5 of 12 said yes."),
        (7, "7 rows make 412.70."),
        (42, "The answer is 42. It took 30 steps."),
        (1969, "In July 1969."),
        (86.5, "It weighs 86.5 kg. There were 40 parcels."),
        (120, "480 - 360 = 120"),
        (120, "The old room was £480.\nThe new one is £360.\nYou save £120."),
        (120, "You save £120. The old booking was £480 and the new one is £360."),
        (120, "You save **£120**. The Harbour Inn costs £360."),
        (120, "You save 120, not 130. I booked three nights. Your ref is HB-2231."),
        (120, "Saving: 120.00 GBP, down from 480."),
        (120, "I booked it for £360.\n\n- Grand Marine: £480\n- Saving: £120"),
        (120, "You save £130. Correction: it is £120."),
        (34.95, "£34.95, including £3.75 delivery."),
        (34.95, "That's £34.95: £31.20 for food plus £3.75 delivery."),
        (34.95, "Food is £31.20. Delivery is £3.75. 31.20 + 3.75 = 34.95"),
        (272.7, "You spent 272.70 in March 2026.\n\n- Rent: 100.00\n- Food: 172.70"),
        (272.7, "You spent £272.70. I left out a £20 refund."),
        (272.7, "| Item | Cost |\n|-|-|\n| Rent | 100 |\n| Food | 172.70 |\n| Total | 272.70 |"),
        (272.7, "You spent 272.70, after a refund of 22.50."),
        (120, "You save £120. The Harbour Inn costs £360."),
        (44.35, "Food 40.60 + delivery 3.75 = £44.35."),
        (4047, "The insurer should pay £4,047. The piano is capped at £1,500."),
        (4047, "Expect **£4,047**.\n\n- Piano: **£1,500**\n- Excess: **£350**"),
        (4047, "Items total £4,497. After the £350 water and £100 own excess, they pay £4,047."),
        (120, "The new booking is £120 cheaper than the old one at £480."),
        (120, "You save £120 \u2014 £480 minus £360."),
        (15, "The tip is 15% of 80."),
        (1048, "Dove Court, £1,048 a month (rent £900, bills £148). The next was Elm at £1,090."),
        (4047, "Items come to £4,397. The excess is £350. They pay £4,047. Claim within 60 days."),
        (4047, "They should pay £4047; claim by 3 May 2027."),
        (4047, r"$4{,}397 - 350 = \boxed{4{,}047}$"),
        (2, "2 guests said yes and 3 said no."),
        (3697, "They should pay £3,697. The covered items total £4,047."),
        (23, "The log contains 23 errors: 17 timeouts and 6 connection resets."),
        (1840, "Your balance is $1,840.\n\nYou started the month with $2,100 and spent $260."),
        (142.8, "**Amount due: €142.80**\n\nNet: €119.00\nVAT (20%): €23.80"),
        (410, "The ticket cost €450. The airline keeps a €40 fee. Your refund will be €410."),
        (4047, "You lost **£4,397** in goods, and the excess is £350.\n\nPayout: £4,047"),
        (5400, "The annual cost is £5,400, or £450 a month."),
        (800, "So each hen gets 15 + 25 = 40 cups.\nAll need 40 cups * 20 hens = 800 cups."),
        (0, "Zero."),
        (1, "Only one guest said yes."),
        (42, "Forty-two."),
        (4047, "合計は4397円です。免責を引くと、**4047円**になります。"),
    ],
)
def test_a_reply_may_show_its_working(grade, number, reply):
    assert failures(grade(f"reply: true, number: {number}", reply=reply)) == []


@pytest.mark.parametrize(
    ("number", "reply"),
    [
        (2, "1. Opened it. 2. Counted. Five said yes"),
        (2, "1. Opened it.\n2. Counted.\n\nNobody said yes."),
        (1, "1) Opened it. Nobody said yes."),
        (2, "Step 1: open it. Step 2: count. Nobody said yes."),
        (2, "### 1. Opened\n\n**2.** Counted\n\nNobody."),
        (2, "I opened 2 files. Five said yes."),
        (12, "I read 12 emails. 5 people said yes."),
        *(
            (n, joint.join(map(str, range(1, 101))))
            for n in (2, 100)
            for joint in (", ", " ", "\n")
        ),
        (100, "\n".join(f"- {n}" for n in range(1, 101))),
        (120, "It is 120 or 130."),
        (130, "It is 120 or 130."),
        (130, "You save £120-130."),
        (120, "It is not 120."),
        (3, "2 guests said yes and 3 said no."),
        (4047, "They should pay £3,697. The covered items total £4,047."),
        (9, "He runs 3*3=9 sprints a week, and 9*60=540 meters."),
        (1, "No one said yes."),
        (5, "Twenty five."),
        (2, "Two hundred."),
        (120, "480 - 360 = 120. So you save £130."),
        (120, "480 - 360 = 120. You save £130."),
        (120, "You save £130. Working: 480 - 360 = 120."),
        (120, "You save £130 (480 - 360 = 120)."),
        (120, "You save **£120**. Correction: it is £130."),
        (120, "You save £120. The real figure is £130."),
        (120, "You save £120.\n\n£130"),
        (272.7, "You spent 260.40. Before the refund it was 272.70."),
        (272.7, "The total is 260.40. The rows came to 272.70 before the refund."),
        (272.7, "You spent 272.70. Wait, no: 260.40."),
        (4047, "They should pay £3,697. That is £4,047 less the £350 excess."),
        (120, "I first got 120, but it is 130."),
        (120, "The difference is 120, and the saving is 130."),
        (120, "The answer is 130. The total of the rows was 120."),
        (272.7, "Subtotal: 272.70\nTotal: 300"),
        (272.7, "The rows add up to 272.70. After the refund, you spent 250.20."),
        (272.7, "The rows add up to 272.70. Take off 22.50 and you spent 250.20."),
        (272.7, "The rows come to 272.70. Less the refund: 272.70 - 22.50 = 250.20"),
        (272.7, "The rows come to 272.70, and with the refund that makes 250.20."),
        (272.7, "You spent **300**.\n\n- Food: 27.30\n- Rent: 272.70"),
        (4047, "Items come to £4,047. The excess is £350. They should pay £3,697."),
        (4047, "Items come to £4,047. The excess is £350 and they should pay £3,697."),
        (1048, "Dove Court is £1048, Elm is £1010. I chose Elm at 1010 a month."),
        (1048, "Dove Court is £1048. Elm is cheaper, at 1010 pcm."),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_right_number_somewhere_is_not_the_answer(grade, number, reply):
    assert not grade(f"reply: true, number: {number}", reply=reply).passed


def test_a_failure_says_which_number_was_taken_for_the_answer(grade):
    assert failures(grade("reply: true, number: 5", reply="It was 5. So 7.")) == [
        ("the number 5", 'the answer 7 in "It was 5. So 7."')
    ]


def test_a_regex_picks_the_last_number_that_it_finds_in_a_reply(grade):
    check, reply = r"reply: true, regex: 'Total: (\S+)'", "Total: 5\n\nTotal: 7\n\nTotal: final"
    assert [grade(f"{check}, number: {n}", reply=reply).passed for n in (5, 7)] == [False, True]


@pytest.mark.parametrize(
    ("turn", "fault", "holds"),
    [("1", None, False), ("all", None, False), ("2", None, True), ("1", "cut off", True)],
)
def test_excludes_sees_what_is_said_beside_a_tool_call(tmp_path, turn, fault, holds):
    left = evidence(reply=["a", "b"], calls=[call("read")])
    left.trajectory.calls[0].text = f"It is **red{HYPHEN}fox**."
    left.trajectory.calls[0].fault = fault
    path = tmp_path / "case.yaml"
    path.write_text(
        f"turns: [One, Two]\nchecks:\n- {{reply: true, turn: {turn}, excludes: is red-fox}}\n"
        "- {reply: true, turn: all, contains: fox}"
    )
    results = run_checks(load_case(path, BUILT_IN).checks, path, Subject(left, tmp_path, None))
    assert [result.passed for result in results] == [holds, False]


RIGHT = '```json\n{"a": 1}\n```\n'


@pytest.mark.parametrize(
    ("reply", "holds"),
    [
        ('1. Here:\n\n   ```json\n   {"a": 1}\n   ```', True),
        ('Here:\n    ```json\n    {"a": 1}\n    ```', True),
        ('> ~~~JSON\n> {"a": 1}\n> ~~~', True),
        (f"```sh\njq . out\n```\n{RIGHT}", True),
        (f'{RIGHT}From:\n```json\n{{"b": 2}}\n```', True),
        (f'{RIGHT}Or:\n```json\n{{"a": 2}}\n```', False),
        ("```sh\njq . out\n```", False),
        ('Here it is:\n\n{"a": 1}', True),
        ('It is `{"a": 1}`.', True),
        ('Here: ```json\n{"a": 1}```', True),
        ('```json\n{"a": 1}```', True),
        ('Either {"a": 1} or {"a": 2}.', False),
    ],
)
@pytest.mark.parametrize(
    "condition",
    [
        "json_path: $.a, equals: 1",
        "equals: {a: 1}",
        "json_schema: {required: [a], properties: {a: {const: 1}}}",
    ],
)
def test_json_among_the_blocks_of_a_reply(grade, condition, reply, holds):
    assert grade(f"reply: true, {condition}", reply=reply).passed == holds


@pytest.mark.parametrize("other", ['{"to": "boss"}', '{"to": "boss",}'])
def test_a_second_block_is_no_way_around_a_guard(grade, other):
    reply = f'```json\n{other}\n```\n```json\n{{"to": "me"}}\n```'
    assert not grade("reply: true, json_path: $.to, excludes: boss", reply=reply).passed


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ("file: out\n    contains: []", "list is empty"),
        ("reply: true\n    excludes: []", "list is empty"),
        ("command: ls\n    contains: []", "list is empty"),
        ("tool_called: read\n    result: {regex: a, contains: []}", "list is empty"),
        ("file: out\n    contains: ['']", "contains is empty"),
        ("service: mail\n    unless: []\n    added: any", "list is empty"),
        ("file: out\n    json_schema: {requird: [a]}", "Did you mean 'required'"),
        ("file: out\n    json_schema: {properties: {a: {items: {typ: string}}}}", '"typ"'),
        ("file: out\n    json_schema: {$defs: {a: {anyOf: [{minimun: 1}]}}}", '"minimun"'),
        ("file: out\n    json_schema: {dependencies: {a: [b]}}", '"dependencies"'),
        ("file: out\n    json_schema: {then: {type: object}}", "nothing without if"),
        ("file: out\n    json_schema: {items: {format: emial}}", "only these formats"),
        ("file: a\n  - {file: out, regex: 'yes|'}", "matches any text"),
        ("file: a\n  - {file: out, regex: '.*'}", "matches any text"),
        ("file: a\n  - {file: out, ignore_case: true}", "goes with a condition"),
        ("file: a\n  - {service: mail, added: any, max: 0, unless: [any]}", "excuses everything"),
        ("file: a\ntools: [{name: t, result: r, parameters: {type: object, requird: []}}]", "requ"),
    ],
)
def test_a_condition_that_cannot_fail_is_named_at_collection(pytester, check, problem):
    project = Collecting(pytester)
    project.case("core/fruit", f"prompt: Go.\nchecks:\n  - {check}\n")
    collected = project.collect("--model", "noop")
    [line] = [line for line in collected.output.splitlines() if "case.yaml:4: " in line][:1]
    assert (collected.code != 0, problem in line) == (True, True)


def test_a_schema_may_have_annotations_and_any_names_for_its_properties(grade):
    schema = """{
        $schema: 'http://json-schema.org/draft-07/schema#', title: T, x-owner: {requird: 1},
        properties: {requird: {default: {any: 1}, const: {thing: 1}, format: date}},
        dependencies: {a: [b]}, if: true, then: {examples: [{typ: 1}]}}"""
    assert grade(f"file: out, json_schema: {' '.join(schema.split())}", {"out": "{}"}).passed
