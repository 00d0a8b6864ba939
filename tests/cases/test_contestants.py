"""Options and contestants files, as far as they can be checked without calling anyone."""

import pytest

from pytest_openclaw.network.catalog import CatalogEntry
from pytest_openclaw.run.settings import Contestant
from support.collecting import refusal

# Only compared, never called.
HOME, AWAY, THIRD = (f"http://{name}.invalid/v1" for name in ("home", "away", "third"))
KEYED = {"base_url": HOME, "api_key_env": "HOME_KEY"}
FIELD = """
    - {model: a/one, label: "One, fast", thinking: off, params: {temperature: 0.20}}
    - {model: a/one, label: One slow, prices: {input: 1, output: 2}}
    - b/two
"""


def labels(options):
    return [contestant.label for contestant in options.contestants]


def test_the_default_is_the_reference_without_a_judge(parse):
    assert labels(parse()) == ["reference"]
    assert parse().settings.judge is None


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        (None, ["One, fast", "One slow", "b/two"]),
        (["One, fast", "noop"], ["One, fast", "noop"]),
        (["One slow, c/three,"], ["One slow", "c/three"]),
        (["a/one"], ["One, fast", "One slow"]),
        (["b/two noop", "b/two"], ["b/two", "noop"]),
    ],
)
def test_model_picks_from_the_file_and_adds_to_it(parse, models, expected):
    assert labels(parse(FIELD, **({"model": models} if models else {}))) == expected


def test_a_label_is_any_one_line(parse):
    label = "Deux\xa0é 👩\u200d🔬"
    assert labels(parse(f"- {{model: m, label: {label}}}")) == [label]


def test_options_fill_in_what_an_entry_leaves_out(parse):
    fast, slow, two = parse(FIELD, thinking="high", prices="$3, $4").contestants
    assert (fast.thinking, slow.thinking, fast.params) == ("off", "high", {"temperature": 0.2})
    assert (slow.prices.input, two.prices.input, two.prices.output) == (1, 3, 4)


@pytest.mark.parametrize(
    ("entry", "variable"),
    [
        ("", "HOME_KEY"),
        (f"base_url: {HOME}/chat/completions", "HOME_KEY"),
        (f"base_url: {AWAY}", None),
        (f"base_url: {AWAY}, api_key_env: null", None),
        (f"base_url: {AWAY}, api_key_env: AWAY_KEY", "AWAY_KEY"),
    ],
)
def test_the_runs_key_stays_at_the_runs_endpoint(parse, entry, variable):
    options = parse(f"contestants: [{{model: m, {entry}}}]\njudge: {{model: j, {entry}}}", **KEYED)
    assert options.contestants[0].key_variable == variable
    assert options.settings.judge.key_variable == variable


def test_the_default_key_goes_to_no_other_endpoint(parse):
    assert parse(model=["m"]).contestants[0].key_variable == "OPENROUTER_API_KEY"
    options = parse(model=["m"], base_url=HOME)
    assert (options.contestants[0].key_variable, options.default_judge.key_variable) == (None, None)


def test_a_judge_that_is_moved_leaves_its_key_behind(parse):
    assert parse(**KEYED).default_judge.key_variable == "HOME_KEY"
    assert parse(**KEYED, judge_base_url=AWAY).settings.judge.key_variable is None
    file = f"contestants: [m]\njudge: {{model: j, base_url: {AWAY}, api_key_env: AWAY_KEY}}"
    assert parse(file, **KEYED, judge_base_url=THIRD).settings.judge.key_variable is None
    renamed = parse(file, **KEYED, judge="k").settings.judge
    assert (renamed.model, renamed.base_url, renamed.key_variable) == ("k", AWAY, "AWAY_KEY")


def test_a_contestant_that_a_fixture_moves_leaves_its_key_behind():
    contestant = Contestant(model="m", **KEYED)
    assert contestant.replace(thinking="low").key_variable == "HOME_KEY"
    assert contestant.replace(base_url=AWAY).key_variable is None
    assert contestant.replace(base_url=AWAY, api_key_env="HOME_KEY").key_variable == "HOME_KEY"


@pytest.mark.parametrize(
    "key", ["sk-or-v1-madeup", "hf_" + "MadeUp" * 6, "gsk_" + "a1" * 20, "ab12" * 8, "opensesame"]
)
def test_a_key_given_for_its_variable_is_never_repeated(parse, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", "opensesame")
    messages = [
        refusal(parse, api_key_env=key),
        refusal(parse, judge_api_key_env=key),
        refusal(parse, f"- {{model: m, api_key_env: {key}}}"),
    ]
    assert all("give the name of an environment variable" in message for message in messages)
    assert key not in "".join(messages)
    assert key not in refusal(parse, f"- {{model: m, api_key: {key}}}")
    assert key not in refusal(parse, base_url=f"http://me:{key}@home.invalid")


@pytest.mark.parametrize(
    "name", ["OPENROUTER_API_KEY_2", "my_key", "AZUREOPENAIEASTKEY", "K8S_KEY"]
)
def test_ordinary_variable_names_pass(parse, name):
    assert parse(api_key_env=name).contestants[0].api_key_env == name


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("- model: m\n  thinkng: low", ":2: unknown key \"thinkng\". Did you mean 'thinking'?"),
        ("- model: m\n  thinking: HIGH", "Did you mean 'high'?"),
        ("- m\n- label: x", ":2: model is missing."),
        ("- m\n- n\n- m", ":3: two contestants are labelled 'm'."),
        ("- m\n- {model: noop, label: reference}", ":2: the label reference belongs to"),
        ('- {model: m, label: "a\\nb"}', ":1: label: "),
        ("- model: m\n  base_url: localhost:1", ":2: base_url: give an address"),
        ("- model: m\n  params:\n    models: [n]", ":3: models cannot be set in params."),
        ("- model: m\n  prices:\n    input: 1", ":3: output is missing."),
        ("contestant: [m]", "Did you mean 'contestants'?"),
        ("contestants: []", ":1: contestants is empty."),
        ("", ": the file should be keys and values, not empty."),
    ],
)
def test_a_wrong_file(parse, file, message):
    [line] = refusal(parse, file).splitlines()
    assert line.startswith("field.yaml:")
    assert message in line


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"trials": "0"}, "--openclaw-trials should be greater than or equal to 1"),
        ({"trials": "two"}, '--openclaw-trials should be a whole number, not "two".'),
        ({"budget": "nan"}, "--openclaw-budget should be a finite number"),
        ({"budget": "20,50"}, "--openclaw-budget should be a number"),
        ({"budget": ""}, "--openclaw-budget is empty."),
        ({"judge": ""}, "--openclaw-judge is empty."),
        ({"model": [" ,"]}, "--model is empty."),
        ({"version": "newest"}, "--openclaw-version: give an exact version"),
        ({"prices": "1"}, "--openclaw-prices takes dollars per million tokens"),
        ({"prices": "1,2,3,4"}, "--openclaw-prices takes"),
        ({"judge_prices": "1,-2"}, "--openclaw-judge-prices takes"),
        ({"judge_base_url": "x"}, "--openclaw-judge-base-url: give an address"),
        ({"contestants": "none.yaml"}, "none.yaml: cannot be read: No such file"),
    ],
)
def test_a_wrong_option(parse, given, message):
    [line] = refusal(parse, **given).splitlines()
    assert message in line


def test_traits_come_from_the_user_then_the_catalog_then_defaults():
    def traits(listing, **given):
        found = Contestant(model="m", **given).model_settings(CatalogEntry(model="m", **listing))
        return found.context_window, found.max_tokens, found.thinking, found.images

    full = {"context_window": 40_000, "max_tokens": 30_000, "images": True}
    full["parameters"] = ["tools", "reasoning"]
    assert traits({}) == (128_000, 8192, None, False)
    assert traits(full) == (40_000, 10_000, "medium", True)
    given = {"context_window": 2048, "max_tokens": 9, "thinking": "low", "images": False}
    assert traits(full, **given) == (2048, 9, "low", False)
    assert "cannot call tools" in refusal(traits, {"parameters": []})
    assert "does not reason" in refusal(traits, {"parameters": ["tools"]}, thinking="low")
    assert "always reasons" in refusal(traits, {**full, "must_reason": True}, thinking="off")
