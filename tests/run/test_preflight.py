"""What is checked before any spend. No test here gets as far as a gateway."""

import pytest

from pytest_openclaw.cases.case import Suite
from pytest_openclaw.run.options import DEFAULT_JUDGE, parse_options
from pytest_openclaw.run.run import Run
from support.bfcl import row, write_rows
from support.provider import JUDGE, KEY, answer, catalog_entry, judges, plays

MODEL = "minimax/minimax-m2.7"
LOCAL = "--openclaw-sandbox=local"


@pytest.fixture
def project(keyed_project, provider):
    provider.add(MODEL, plays(answer("done")))
    provider.add(JUDGE, judges(1))
    keyed_project.asking("plain")
    yield keyed_project
    assert provider.requests == []


def refusal(run):
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "Traceback" not in run.output
    assert not list(run.results.rglob("trial.json"))
    return run.output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_live_model_without_an_engine_stops_with_the_choice(project, provider, workers):
    said = refusal(project.pytest("--model", MODEL, "-n", workers, *provider.options))
    assert said.count("Start Docker, or pass --openclaw-sandbox=local") == 1


def test_every_problem_is_named_at_once(project, provider):
    project.asking("judged", judge="It is good.")
    provider.add("acme/chat-only", None, supported_parameters=["temperature"])
    provider.add("acme/quick", None, supported_parameters=["tools"])
    models = "minimax/minimax-m27,minimax-m2.7,acme/chat-only,acme/quick"
    options = ["--openclaw-thinking=high", "--openclaw-judge=openai/gpt-54-mini", LOCAL]
    said = refusal(project.pytest("--model", models, *options, *provider.options))
    assert f"no model 'minimax/minimax-m27'. Did you mean '{MODEL}'?" in said
    assert f"no model 'minimax-m2.7'. Did you mean '{MODEL}'?" in said
    assert "acme/chat-only cannot call tools" in said
    assert "acme/quick does not reason" in said
    assert f"The judge: {provider.url} has no model 'openai/gpt-54-mini'. Did you mean" in said


@pytest.mark.parametrize(
    ("key", "remaining", "expected"),
    [
        (None, None, "OPENROUTER_API_KEY is not set"),
        ("sk-or-v1-a-wrong-key", None, "refuses the key in OPENROUTER_API_KEY (HTTP 401"),
        (KEY, 0, "its spending limit is used up"),
    ],
)
def test_the_key_is_checked(project, provider, key, remaining, expected):
    project.env["OPENROUTER_API_KEY"] = key
    provider.key_status["limit_remaining"] = remaining
    said = refusal(project.pytest("--model", MODEL, LOCAL, *provider.options))
    assert expected in said
    assert "sk-or-v1" not in said


def test_openrouters_key_goes_to_no_other_endpoint_unless_named(project, provider):
    said = refusal(project.pytest("--model", MODEL, LOCAL, f"--openclaw-base-url={provider.url}"))
    assert "--openclaw-api-key-env" in said
    assert KEY not in str(provider.headers_seen)


def test_no_case_can_ask_for_the_providers_key(project, provider):
    project.env["ALIAS"] = KEY
    project.asking("greedy", env="[ALIAS]")
    said = refusal(project.pytest("--model", MODEL, LOCAL, *provider.options))
    assert "ALIAS holds a provider's key" in said


@pytest.mark.parametrize("catalog", [None, {MODEL: catalog_entry(MODEL, pricing={"prompt": "-1"})}])
def test_a_cap_without_prices_is_refused(project, provider, catalog):
    provider.catalog = catalog
    run = project.pytest("--model", MODEL, LOCAL, "--openclaw-budget=20", *provider.options)
    assert "--openclaw-prices=INPUT,OUTPUT" in refusal(run)


def test_an_endpoint_without_a_catalog_works_and_unknown_is_not_free(project, provider):
    provider.catalog = None
    run = project.pytest("--model", "my-model", LOCAL, "--openclaw-dry", *provider.options)
    assert run.code == 0
    assert "Estimated cost: unknown" in run.output
    assert "no cap on spending" not in run.output


def test_a_dry_run_needs_no_key_and_says_what_fits_the_cap(project, provider):
    project.env["OPENROUTER_API_KEY"] = None
    project.asking("needy", needs="[no-such-program]")
    options = ["--trials=10", "--openclaw-budget=1", "--openclaw-dry", LOCAL, *provider.options]
    run = project.pytest("--model", f"openrouter/{MODEL}:nitro", *options)
    low, high = 3 * (11_000 + 4 * 150) / 1e6, 15 * (18_000 + 4 * 800) / 1e6
    assert run.code == 0
    assert f"10 trials, ${10 * low:.4f} to ${10 * high:.2f} (basis: list prices" in run.output
    assert "3 to 10 of the 10 paid trials fit the $1.00 left" in run.output
    assert run.output.count("(it needs no-such-program, which this machine does not have)") == 10
    assert not run.results.exists()


def test_a_dry_run_takes_a_function_calling_row_for_one_call(project, provider):
    rows = write_rows(project, row("irrelevance_0"))
    run = project.pytest(str(rows), "--model", MODEL, "--openclaw-dry", LOCAL, *provider.options)
    assert "1 trial, $0.0031 to $0.0110 (basis: list prices" in run.output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_unmet_needs_are_skipped_and_a_run_that_scores_nothing_fails(project, workers):
    reference = "[reply: done]"
    project.asking("program", needs="[sh, no-such-program]", reference=reference)
    project.asking("variable", env="NO_SUCH_VARIABLE", reference=reference)
    project.case("judge-only", f"prompt: Hi.\njudge: It is kind.\nreference: {reference}")
    project.write("test_plain.py", "def test_plain(): assert True")
    run = project.pytest("-n", workers)
    assert run.code == pytest.ExitCode.TESTS_FAILED
    assert sorted(run.junit_outcomes.values()) == ["passed"] + ["skipped"] * 4
    assert {record["case"]["id"]: record["reason"] for record in run.records} == {
        "judge-only": "only a judge can score it; name one with --openclaw-judge",
        "plain": "it has no reference to play; choose a model with --model",
        "program": "it needs no-such-program, which this machine does not have",
        "variable": "it needs the variable NO_SUCH_VARIABLE, which is not set",
    }
    assert run.output.count("The scripts run as local processes instead") == 1
    assert "No trial was scored" in run.output


def test_a_broken_case_stops_the_run_under_xdist_too(project):
    project.case("broken", "prompt: Hi.\nchecks: [{flie: x}]")
    assert "--continue-on-collection-errors" in refusal(project.pytest("-n", "2"))
    assert project.pytest("-n", "2", "--continue-on-collection-errors").record("plain")


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_results_folder_that_cannot_be_written_is_named(project, workers):
    project.write("taken", "A file.")
    run = project.pytest("-n", workers, "--openclaw-out=taken/results")
    assert run.code in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERRUPTED)
    assert "Cannot write results to" in run.output


@pytest.mark.parametrize("option", ["--setup-only", "--setup-plan", "--collect-only"])
def test_options_that_only_look_run_no_agent(project, provider, option):
    run = project.pytest(option, "--model", MODEL, LOCAL, *provider.options)
    assert run.code == 0
    assert not list(run.results.rglob("trial.json"))


def test_a_check_that_could_never_see_its_secret_is_refused(project):
    project.env["SHOP_TOKEN"] = "tok-1234567890"
    checks = "[{reply: true, contains: done, excludes: tok-1234567890}]"
    project.asking("leak", checks, env="[SHOP_TOKEN]", reference="[reply: done]")
    said = refusal(project.pytest())
    assert "case.yaml:2: this check holds a secret's value" in said
    assert "tok-1234567890" not in said


def test_a_chromium_that_cannot_start_skips_the_case(project):
    broken = project.write("bin/chromium", "#!/bin/sh\necho no display >&2; exit 1")
    broken.chmod(0o755)
    project.env["PATH"] = f"{broken.parent}:{project.env['PATH']}"
    project.asking("page", browser="true", reference="[reply: done]")
    record = project.pytest().record("page")
    assert (record["outcome"], "no display" in record["reason"]) == ("skipped", True)


def test_two_runs_can_share_a_results_folder(project):
    processes = [project.start("--trials=20") for _ in range(2)]
    [run, _] = [project.wait(process) for process in processes]
    folders = list((run.results / "runs").iterdir())
    assert [len(list(folder.rglob("trial.json"))) for folder in folders] == [20, 20]
    assert run.folder in folders


def test_doctor_says_what_is_wrong_and_how_to_mend_it(project, provider):
    run = project.command("doctor", "--model", f"{MODEL},acme/nothing", *provider.options)
    states = {line[6:].split(":")[0]: line.split()[0] for line in run.output.splitlines()}
    assert run.code == 1
    assert (states["docker"], states["model acme/nothing"]) == ("FAIL", "FAIL")
    assert (states[f"model {MODEL}"], states["judge"], states["results"]) == ("ok", "ok", "ok")
    assert "Start Docker" in run.output


def test_doctor_passes_a_sound_set_up(project, provider, engine):
    project.env["DOCKER_HOST"] = engine
    run = project.command("doctor", "--model", MODEL, *provider.options)
    assert run.code == 0
    assert "ok    docker: OpenClaw 2026.9.6" in run.output


def test_regrade_without_a_run_says_so(project):
    assert "holds no run" in refusal(project.command("regrade"))


@pytest.mark.parametrize(
    ("given", "model"),
    [
        ({}, "acme/suites-own"),
        ({"judge_base_url": "http://127.0.0.1:1/v1"}, "acme/suites-own"),
        ({"judge": DEFAULT_JUDGE}, DEFAULT_JUDGE),
    ],
)
def test_a_suite_keeps_its_judge_until_a_model_is_named(tmp_path, given, model):
    run = Run("run", parse_options({"out": tmp_path, **given}, tmp_path), print, keeps_files=False)
    suite = Suite(name="S", judge={"model": "acme/suites-own"})
    assert run.judge_for(run.options.settings, suite, is_live=True).model == model
