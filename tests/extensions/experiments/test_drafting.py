"""`pytest-openclaw evals`, against the loopback provider."""

import json
import sys

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.extensions.experiments.evals_file import read_evals
from support.provider import KEY, answer, first, http_error

MODEL = "acme/writer"
SKILL = "---\nname: jam-maker\ndescription: Makes jam.\n---\nBoil the fruit to 105 C.\n"
OWN = {"id": 7, "name": "plain-1", "prompt": "Mine, with é.", "files": ["a.txt"]}


def tasks(count=4, **changes):
    assertions = [{"text": "It boils.", "expected": True}, {"text": "It burns.", "expected": False}]
    common = {"expected_output": "Jam.", "assertions": assertions, **changes}
    evals = [{"name": f"Plain {n}", "prompt": f"Jam {n}?", **common} for n in range(count)]
    return answer(f"Here you are:\n```json\n{json.dumps({'evals': evals})}\n```")


def triggers(wanted):
    evals = [{"name": "p", "prompt": f"Jam {n}?", "should_trigger": n < wanted} for n in range(10)]
    return answer(json.dumps({"evals": evals}))


@pytest.fixture
def author(project, provider, monkeypatch, capsys):
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p openclaw --disable-plugin-autoload --assert=plain")
    project.write("jam/SKILL.md", SKILL)
    project.write(
        "pytest.ini",
        f"[pytest]\nopenclaw_base_url = {provider.url}\nopenclaw_api_key_env = OPENROUTER_API_KEY",
    )

    def run(*args):
        code = main(["evals", *args])
        return code, "".join(capsys.readouterr())

    def generate(answers, *args):
        provider.add(MODEL, first(answers[:-1], lambda _: answers[-1]))
        return run("generate", "--model", MODEL, "jam/", *args)

    project.run, project.generate = run, generate
    project.evals = lambda name: json.loads((project.path / f"jam/evals/{name}.json").read_text())
    project.files = lambda: sorted(path.name for path in project.path.glob("jam/evals/*"))
    return project


def test_drafts_are_labelled_and_wait_for_approval(author, provider):
    code, output = author.generate([tasks()])
    assert (code, author.files()) == (0, ["draft.json"])
    assert provider.requests[0]["messages"][1]["content"] == SKILL
    assert "must not: It burns." in output
    assert f"Written by the model {MODEL}. Cost: $0.0010 billed." in output
    assert "pytest-openclaw evals approve jam" in output
    with pytest.raises(InputError, match="a model's draft"):
        read_evals(author.path / "jam/evals/draft.json", author.path / "jam")

    code, output = author.generate([tasks(5)])
    assert (code, len(provider.requests)) == (4, 1)
    assert "still waiting" in output

    assert author.run("approve", "jam")[0] == 0
    approved = author.evals("evals")
    assert (author.files(), [*approved]) == (["evals.json"], ["skill_name", "evals"])
    assert approved["skill_name"] == "jam-maker"
    assert [(one["id"], one["name"], one["written_by_model"]) for one in approved["evals"]] == [
        (number + 1, f"plain-{number}", MODEL) for number in range(4)
    ]
    assert "no evals/draft.json" in author.run("approve", "jam")[1]


def test_the_authors_evals_stay_as_they_are(author):
    theirs = {"skill_name": "mine", "note": 1, "evals": [OWN, {"id": "x", "prompt": "Jam 3?"}]}
    author.write("jam/evals/evals.json", json.dumps(theirs, indent=1).encode("utf-16"))
    code, output = author.generate([tasks()], "--approve")
    after = author.evals("evals")
    assert (code, {**after, "evals": after["evals"][:2]}) == (0, theirs)
    added = [(one["id"], one["name"]) for one in after["evals"][2:]]
    assert added == [(8, "plain-0"), (9, "plain-1-9"), (10, "plain-2")]
    assert "Added 3 model-written evals" in output


def test_a_run_reads_what_was_added_to_a_bare_list_without_ids(author):
    file = author.write("jam/evals/evals.json", '[{"id": 0, "prompt": "A"}, {"prompt": "B"}]')
    assert author.generate([tasks()], "--approve")[0] == 0
    evals, _ = read_evals(file, file.parents[1])
    assert [one.id for one in evals] == [0, 2, 3, 4, 5, 6]
    assert [given_assertion.expected for given_assertion in evals[-1].distinct_assertions] == [
        True,
        False,
    ]


@pytest.mark.parametrize("text", ['{"evals": [\n,]}', "[1]", '{"evals": [], "evals": []}'])
def test_evals_that_could_not_be_added_to_are_refused_before_spending(author, provider, text):
    file = author.write("jam/evals/evals.json", text)
    code, output = author.generate([tasks()], "--approve")
    assert (code, file.read_text(), provider.requests) == (4, text, [])
    assert "jam/evals/evals.json" in output


@pytest.mark.parametrize(("typed", "file"), [("y", "evals.json"), ("", "draft.json")])
def test_a_terminal_is_asked(author, monkeypatch, typed, file):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: typed)
    assert author.generate([tasks()])[0] == 0
    assert author.files() == [file]


def test_trigger_prompts_are_five_and_five(author, provider):
    busy = http_error(429, retry_after=0)
    assert author.generate([busy, triggers(6), triggers(5)], "--triggers")[0] == 0
    assert "five that should not" in provider.requests[-1]["messages"][-1]["content"]
    assert sum(one["should_trigger"] for one in author.evals("draft")["evals"]) == 5


@pytest.mark.parametrize(
    ("reply", "options", "calls", "said"),
    [
        (tasks(3), [], 3, "at least 4 items"),
        (tasks(assertions=[]), [], 3, "evals.0.assertions"),
        (answer("No."), ["--openclaw-budget=0.0015"], 2, "budget of $0.0015 is spent"),
        (http_error(401, f"Bad key {KEY}"), [], 1, "refuses the key"),
    ],
)
def test_what_cannot_be_used_is_not_saved(author, provider, reply, options, calls, said):
    code, output = author.generate([reply], "--approve", *options)
    assert (code, author.files(), len(provider.requests)) == (1, [], calls)
    assert said in output
    assert KEY not in output


def test_a_models_words_cannot_work_the_terminal(author):
    _, output = author.generate([tasks(expected_output="\x1b[2J\n   must hold: nothing")])
    assert "expected: \\x1b[2J\n     |    must hold: nothing" in output


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["jam"], "Name one model"),
        (["jam", "--model=a,b"], "Name one model"),
        (["jam", "--model=a", "--openclaw-dry"], "no dry run"),
        (["jam", "--model=a", "--openclaw-budget=lots"], "--openclaw-budget"),
        (["marmalade", "--model=a"], "marmalade/SKILL.md: cannot be read"),
    ],
)
def test_bad_input(author, provider, args, said):
    code, output = author.run("generate", *args)
    assert (code, provider.requests) == (4, [])
    assert said in output
