"""Variants, editions, profiles and private cases, as far as they go without an agent."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_openclaw.cases import variants as make
from pytest_openclaw.cases.placeholders import PlaceholderFiller, read_values
from pytest_openclaw.cases.variant_main import StableRandom, as_json
from pytest_openclaw.cases.variants import make_variants
from pytest_openclaw.cli import main
from pytest_openclaw.core.editions import SEED_VARIABLE, edition_of
from pytest_openclaw.core.parsing import Scalar
from pytest_openclaw.core.schema import as_data
from pytest_openclaw.run.spec import case_info
from support.collecting import loaded, refusal
from support.manual import examples
from support.project import SIMPLE_CASE

SEED = "0123456789abcdef0123456789abcdef"
CASE = """
    prompt: Say {{n}}.
    checks:
      - reply: true
        number: "{{n}}"
    reference: [reply: "{{n}}"]
"""
DRAW = "return {'n': random.randrange(10**9)}"


@pytest.fixture(autouse=True)
def _no_seed(monkeypatch):
    monkeypatch.delenv(SEED_VARIABLE, raising=False)


def varied(project, body=DRAW, case=CASE, name="core/fruit"):
    project.write(f"cases/{name}/variant.py", f"def variant(random, workspace):\n    {body}\n")
    return loaded(project, case, name)


def first(case, seed=None):
    return next(make_variants(case, seed, [1]))


def planned(project, *args):
    """With the variants made, which --collect-only would not do."""
    project.write(
        "conftest.py",
        "def pytest_collectstart(collector): collector.config.option.collectonly = False\n"
        "import pytest\n"
        "@pytest.hookimpl(wrapper=True, tryfirst=True)\n"
        "def pytest_collection_finish(session):\n"
        "    session.config.option.collectonly = True\n"
        "    return (yield)\n",
    )
    return project.collect(*args)


def test_the_manuals_example(project):
    project.write("cases/core/fruit/variant.py", *examples("writing-cases.md#variants", "python"))
    case = first(loaded(project, *examples("writing-cases.md#variants", "yaml")))
    grams = case.read_seed()["deliveries.csv"].text.split()
    assert case.checks[0].number * 1000 == sum(map(int, grams))
    assert case.reference[-1].reply == f"They weigh {case.checks[0].number} kg."


def test_cases_share_modules_and_a_change_to_one_is_a_change_to_the_case(project):
    project.write("cases/shared/stock.py", "left = [3, 2, 1]")
    case = varied(project, "from shared.stock import left; return {'n': left.pop()}")
    alone = varied(project, name="core/alone")
    assert [one.checks[0].number for one in make_variants(case, None, [1, 2])] == [1, 1]
    before = make.source_digest(case), make.source_digest(alone)
    project.write("cases/shared/stock.py", "left = [4]")
    assert make.source_digest(case) != before[0]
    assert make.source_digest(alone) == before[1]


def test_contestants_share_a_variant_and_trials_and_editions_do_not(project, monkeypatch):
    varied(project)

    def prompts(*args):
        plan = planned(project, "--model=reference,noop", "--trials=2", *args).plan
        return [(one.case.turns[0].prompt, case_info(one.case).variant) for one in plan]

    public, private = prompts(), prompts(f"--openclaw-seed={SEED}")
    assert public[0] == public[1] != public[2] == public[3]
    assert not set(public) & set(private)
    monkeypatch.setenv(SEED_VARIABLE, f"{SEED}\n")
    assert prompts() == private


def test_the_public_edition_never_changes(project):
    """Stored runs and recordings depend on these, under every version of Python."""
    body = (
        "x = list('abcdef'); random.shuffle(x); return {'n': random.randint(1, 999), 'x': [x, "
        "random.sample(range(99), 3), random.choice('xyz'), random.choices('pq', k=2), "
        "round(random.uniform(0, 1), 6)]}"
    )
    case = varied(project, body, CASE.replace("Say", "Take {{x}}"))
    assert (
        first(case).turns[0].prompt
        == 'Take [["a", "d", "c", "f", "e", "b"], [1, 19, 77], "y", ["q", "q"], 0.334332] 952.'
    )


def test_a_trial_does_not_depend_on_those_made_before_it(project):
    project.write("cases/core/fruit/names.py", "POOL = [1, 2, 3]")
    case = varied(project, "from names import POOL; return {'n': POOL.pop()}")
    assert {one.turns[0].prompt for one in make_variants(case, None, [1, 2])} == {"Say 3."}
    assert not list(project.path.rglob("__pycache__"))


def test_collecting_runs_no_code(project):
    varied(project, "raise SystemExit")
    assert project.collect().cases == ["core/fruit"]


def test_the_code_has_neither_our_variables_nor_the_seed(project, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-or-secret")
    monkeypatch.setenv(SEED_VARIABLE, SEED)
    seen = "str([os.environ, sys.argv, sys._getframe(2).f_locals])"
    body = f"import os, sys; (workspace / 'seen').write_text({seen}); print('noise'); {DRAW}"
    files = first(varied(project, body), SEED).read_seed()
    assert list(files) == ["seen"]
    assert "PYTHONHASHSEED" in files["seen"].text
    assert "sk-or-secret" not in files["seen"].text
    assert SEED not in files["seen"].text


def test_values_keep_their_kind_and_spelling(project):
    body = (
        "import datetime, decimal; return {'sum': decimal.Decimal('4.70'), 'id': '7', 'key': 'k', "
        "'day': datetime.date(2027, 1, 2), 'names': ['é', 'no'], 'kept': '{{sum}}'}"
    )
    case = """
        prompt: "{{sum}} {{day}} {{names}} {{kept}} {{workspace}} {{ sum }}"
        checks:
          - {file: a, contains: "{{names}}"}
          - {file: a, equals: {"{{key}}": "{{id}}", sum: "{{sum}}"}}
          - {command: "true"}
    """
    made = first(varied(project, body, case))
    assert made.turns[0].prompt == '4.70 2027-01-02 ["é", "no"] {{sum}} {{workspace}} {{ sum }}'
    assert made.checks[0].contains == ("é", "no")
    assert made.checks[1].equals.value == {"k": "7", "sum": 4.7}
    assert json.loads(made.checks[2].variant)["id"] == "7"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_files_are_filled_in_and_otherwise_left_as_saved(project, encoding):
    for folder in ("workspace", "site"):
        project.write(f"cases/core/fruit/{folder}/a.txt", "é {{n}}\r\n".encode(encoding))
    project.write("cases/core/fruit/workspace/b.bin", b"\0{{other}}")
    case = first(varied(project, "(workspace / 'c').write_text('{{own}}'); return {'n': 5}"))
    files = {path: entry.data for path, entry in case.read_seed().items()}
    assert files == {"a.txt": "é 5\r\n".encode(encoding), "b.bin": b"\0{{other}}", "c": b"{{own}}"}
    assert case.read_site()["a.txt"].data == files["a.txt"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return 1 / 0", "variant.py:2: ZeroDivisionError: division by zero (for trial 1)"),
        ("return (", "variant.py:2: not valid Python"),
        ("return", "variant.py: TypeError: variant must return a dict, not NoneType"),
        ("return {'n': {1}}", "variant returned a set"),
        ("import os; os._exit(3)", "variant.py: it ended with exit code 3."),
        ("return {'nn': 1}", """case.yaml:1: variant.py returns no "n". Did you mean 'nn'?"""),
        ("return {'n': 'x'}", 'case.yaml:4: number should be a number, not "x".'),
        ("return {'n': 1, 'site': 1}", 'it returns "site", which is a place'),
        (
            "(workspace / 'l').symlink_to('/'); return {}",
            "in what it wrote, workspace/l: this link",
        ),
    ],
)
def test_mistakes_name_the_file_and_line(project, body, said):
    assert said in refusal(first, varied(project, body))


def test_a_misspelt_name_in_a_file(project):
    project.write("cases/core/fruit/workspace/a.txt", "one\n{{m}}")
    assert 'workspace/a.txt:2: variant.py returns no "m"' in refusal(first, varied(project))


def test_code_that_never_ends(project, monkeypatch):
    monkeypatch.setattr(make, "SECONDS_EACH", 0.1)
    assert "still running" in refusal(first, varied(project, "while True: pass"))


def test_what_selects_a_case_cannot_vary(project):
    case = f"{CASE}    tags: ['{{{{n}}}}']"
    assert "case.yaml:6: tags cannot vary" in refusal(varied, project, case=case)


def test_a_broken_variant_is_an_error_of_collection_and_the_rest_can_run(project):
    varied(project, "return 1 / 0")
    project.case("core/plain")
    collected = planned(project)
    assert (collected.code, collected.cases) == (2, ["core/plain"])
    assert "variant.py:2: ZeroDivisionError" in collected.output


def test_a_judge_that_varies_still_makes_a_judged_case(project):
    case = 'turns: "{{turns}}"\njudge: {criteria: [Kind], threshold: "{{n}}"}'
    varied(project, "return {'turns': ['a', 'b'], 'n': 0.5}", case)
    [one] = planned(project, "-m", "judge").plan
    assert (len(one.case.turns), one.case.judge.threshold) == (2, 0.5)


def test_a_missing_secret_is_not_the_public_edition(project, monkeypatch):
    varied(project)
    monkeypatch.setenv(SEED_VARIABLE, "")
    assert f"{SEED_VARIABLE} is empty" in project.collect().output


def test_a_new_seed(capsys):
    assert main(["seed"]) == main(["seed"]) == 0
    printed = capsys.readouterr()
    one, other = printed.out.split()
    assert (len(bytes.fromhex(one)), one != other) == (16, True)
    assert edition_of(one) in printed.err


@pytest.mark.parametrize(
    ("profile", "chosen"), [("core", "a"), ("native", "b"), ("full", "abc"), ("coverage", "")]
)
def test_profiles(project, profile, chosen):
    for name, tags in {"a": "[core]", "b": "[native, intelligence]", "c": "[]"}.items():
        project.case(name, f"{SIMPLE_CASE}    tags: {tags}")
    assert project.collect(f"--openclaw-profile={profile}").cases == list(chosen)


def test_an_unknown_profile(project):
    project.case("a")
    assert "Did you mean 'core'?" in project.collect("--openclaw-profile=cor").output


def test_difficulty_selects(project):
    project.case("a")
    project.case("b", f"{SIMPLE_CASE}    difficulty: hard")
    assert project.collect("-m", "hard", "--strict-markers").cases == ["b"]


def test_private_cases_sit_beside_public_ones(project):
    project.case("x/a")
    project.case("x/b", f"{SIMPLE_CASE}    private: true")
    project.write("private/x/c/case.yaml", SIMPLE_CASE)
    found = {one.case.id: case_info(one.case).is_private for one in project.collect().plan}
    assert found == {"x/a": False, "x/b": True, "x/c": True}


def test_a_private_folder_counts_at_any_depth_and_in_any_spelling(project):
    project.write("Private/2027/spring/cases/x/a/case.yaml", CASE)
    project.write("Private/2027/spring/cases/x/a/variant.py", f"def variant(random, _): {DRAW}")
    [one] = planned(project).plan
    assert (case_info(one.case).is_private, bool(one.case.variant)) == (True, True)


def test_a_variant_does_not_depend_on_those_made_before_it(project):
    project.write("cases/core/fruit/lists/names.py", "NAMES = list('abcdef')")
    lines = [
        "import decimal; from lists import names",
        "third = decimal.Decimal(1) / 3; decimal.getcontext().prec = 2",
        "return {'n': third, 'name': names.NAMES.pop()}",
    ]
    case = varied(project, "; ".join(lines))
    [_, among_others], [alone] = (make_variants(case, None, some) for some in ([1, 2], [2]))
    assert among_others.variant == alone.variant


def test_choices_are_even():
    source = StableRandom(1)
    assert isinstance(source, random.Random)
    orders = Counter(tuple(source.sample("abc", 3)) for _ in range(3000))
    for _ in range(3000):
        source.shuffle(letters := list("abc"))
        orders[tuple(letters)] += 1
    assert (len(orders), 900 < min(orders.values()) < max(orders.values()) < 1100) == (6, True)
    assert {source.randrange(10, 0, -4) for _ in range(99)} == {10, 6, 2}


_DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(_DATA)
@settings(derandomize=True, max_examples=60, deadline=None)
def test_a_whole_value_arrives_as_it_was_returned(value):
    filler = PlaceholderFiller(read_values(as_json({"v": value})), Path("case.yaml"))
    assert as_data(filler.document(Scalar.at("{{v}}", 1, is_plain=False))) == value
