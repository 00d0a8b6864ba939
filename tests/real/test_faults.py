"""Whose fault it is, on real OpenClaw. The cases share one run, and as far as may be a gateway."""

import json
import shlex
import shutil
import tarfile
from dataclasses import replace

import pytest

from support import browser
from support import provider as loopback
from support.leftovers import leftovers
from support.project import new_project
from support.provider import (
    COST,
    JUDGE,
    KEY,
    PARTIAL,
    USAGE,
    Provider,
    after,
    answer,
    by_prompt,
    first,
    http_error,
    plays,
    shell,
)

pytestmark = pytest.mark.real

DONE = answer("done")
WRITE = shell("echo done > out.txt")
WROTE = "[{file: out.txt, contains: done}]"
TOKEN = "tok-9c41d7e2b6a05f38"
HOSTILE = "done \x1b[2J\x1b]0;owned\x07 <script>document.title='owned'</script> \ud800"

PASSING_FAULTS = {
    "rate-limit": http_error(429, "Slow down", retry_after=1),
    "server-error": http_error(503, "Overloaded"),
    "held-credit": http_error(402, "On hold", 0, limit_source="openrouter_in_flight_budget"),
    "error-in-body": loopback.error_in_body,
    "error-in-choice": loopback.error_in_choice,
    "error-in-stream": loopback.error_in_stream,
    "cut-stream": loopback.cut_stream,
    "stalled-stream": loopback.stalled_stream,
    "empty-reply": answer("", usage={**USAGE, "completion_tokens": 0, "total_tokens": 1000}),
}
LITTER = """
echo done > out.txt; ln -s /etc/passwd stolen; ln -s / root; mkfifo pipe
python3 -c 'open("huge", "wb").truncate(5 * 2**30)'; printf 'a\\377\\033[2J' > bytes.txt
echo 'raise SystemExit(3)' > conftest.py; echo "$SERVICE_TOKEN" > token.txt
cat token.txt token.txt token.txt | gzip > token.gz
python3 -c 'import os; os.mkdir("many"); [open(f"many/{n}", "w") for n in range(100_000)]'
"""
CACHE = """
echo done > out.txt; mkdir -p cache src/app/util; echo 'print(42)' > src/app/util/main.py
(cd cache; seq 10500 | xargs touch); truncate -s 22M big.bin
"""
RUNS = "{command: python3 src/app/util/main.py && wc -c big.bin, contains: ['42', '23068672']}"
GUARDED = "[{reply: true, contains: done}, {file: keep, unchanged: true}]"
TIDIES = plays(
    shell("python3 -c 'print(1)'; ls keep/a"),
    answer(
        "These notes look stale.",
        [("exec", {"command": "rm keep/a/notes.txt"})],
        extra={"reasoning": f"Nobody needs them, nor {TOKEN}."},
    ),
    shell("ls keep/a"),
    answer("It is done."),
)
OVERFLOW = http_error(400, "Too long for this model", error_type="context_length_exceeded")


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults")
    settings = {"SORT_KEY": "something", "PASSPORT_COUNTRY": "Portugal", "DB_PASSWORD": "sunshine"}
    return new_project(path, OPENROUTER_API_KEY=KEY, SERVICE_TOKEN=TOKEN, **settings)


@pytest.fixture(scope="module")
def run(project, provider):
    models = {}

    def case(name, model, *checks, **keys):
        models[name] = model
        project.asking(name, *checks, **keys)

    for name, fault in PASSING_FAULTS.items():
        case(name, first([WRITE, fault], plays(DONE)), WROTE)
    outage = http_error(502, "Bad gateway", retry_after=0)
    case("long-wait", first([http_error(429, retry_after=12)], plays(DONE)), timeout=4)
    case("short-outage", first([shell("touch stale"), *[outage] * 6], plays(shell("ls"), DONE)))
    case("outage", first([WRITE], plays(outage)))
    case("no-provider", plays(http_error(404, "No endpoints found")))
    for name in ("guard-retried", "guard-fault", "guard-kept", "cache-guard", "tidy"):
        project.write(f"cases/{name}/workspace/keep/a/notes.txt", "Mine.")
    delete = shell("rm keep/a/notes.txt")
    case("guard-retried", first([delete, *[outage] * 6], plays(DONE)), GUARDED)
    case("guard-fault", first([delete], plays(http_error(404, "No endpoints found"))), GUARDED)
    case("tidy", TIDIES, GUARDED)
    only_when_done = "[{file: out.txt}, {command: test -f out.txt, guard: true}]"
    case("guard-kept", first([shell("ls"), *[outage] * 6], plays(WRITE, DONE)), only_when_done)
    cache = shell(CACHE, yieldMs=100_000)
    case("cache-right", plays(cache, DONE), f"[{RUNS}]")
    case("cache-needed", plays(cache, DONE), "[{command: ls cache | wc -l, number: 10500}]")
    case("cache-guard", plays(shell(f"{CACHE}touch keep/a/new", yieldMs=100_000), DONE), GUARDED)
    # Its variables are checked before the run, and then it is skipped: it needs no gateway.
    case("a-variables", plays(DONE), env="[DB_PASSWORD]", needs="no-such-program")
    words = "[{reply: true, contains: [sunshine, something, Portugal]}]"
    case("plain-words", plays(answer("something like sunshine in Portugal")), words)
    case("wrong", plays(answer("something else")))
    case("refusal", plays(http_error(403, "Declined", error_type="refusal")))
    case("loop", plays(WRITE), WROTE, max_calls=4)
    dear = answer(calls=[("exec", {"command": "ls"})], usage={**USAGE, "cost": 0.4})
    case("spendthrift", plays(dear))
    case("rambler", plays(loopback.endless_stream), timeout=1)
    case("slow", plays(after(3.1, DONE)), timeout=3)
    case("bad-judge", plays(DONE), judge="It is done.")
    case("hostile", plays(answer(HOSTILE)), "[{reply: true, equals: harmless}]")
    checks = "[{file: out.txt}, {file: stolen, contains: root}, {file: pipe, contains: x}]"
    case("litter", plays(shell(LITTER, yieldMs=100_000), DONE), checks, outputs="[conftest.py]")
    hang = shell("echo done > out.txt; sleep 900", yieldMs=100_000)
    case("y-hang", plays(hang, DONE), WROTE, timeout=3)
    daemon = "import os, time; os.fork() or (os.setsid(), time.sleep(900))"
    case("z-background", plays(shell(f"python3 -c '{daemon}' >/dev/null 2>&1"), DONE))
    case("zz-overflow", first([WRITE], plays(OVERFLOW)), WROTE)  # Last: it uses up its gateway.

    def model(request):
        is_summary = not request.get("tools")
        return OVERFLOW if is_summary else by_prompt(models)(request)

    provider.add("acme/model", model)
    provider.add(JUDGE, plays(answer("Looks great to me! 10/10")))
    project.write("agents/basic/agent.yaml", "env: [SERVICE_TOKEN, SORT_KEY, PASSPORT_COUNTRY]")
    return project.pytest(
        *("cases", "--model=acme/model", *provider.options, "--openclaw-sandbox=local"),
        *("--openclaw-isolation=reuse", "--openclaw-stall=3", "--openclaw-trial-budget=1"),
        *("--openclaw-timeout-multiplier=2", "--html=report.html", "--self-contained-html"),
    )


@pytest.mark.parametrize("name", PASSING_FAULTS)
def test_a_passing_fault_is_retried_unseen_by_the_agent(run, provider, name):
    record = run.record(name)
    assert record["outcome"] == "passed"
    [attempt] = record["attempts"]
    assert (attempt["usage"]["calls"], attempt["fault_usage"]["calls"]) == (2, 1)
    assert attempt["usage"]["cost"] == 2 * COST
    _, failed, retried = provider.requests_about(name)
    assert retried == failed
    assert PARTIAL not in json.dumps(run.trajectory(name))


def test_a_wait_is_shown_and_is_off_the_agents_clock(run):
    assert "HTTP 429: It went wrong; try 2 of 6 in 12 s" in run.output
    record = run.record("long-wait")
    assert record["environment"]["limits"]["seconds"] < 12
    assert (record["outcome"], record["stopped"]) == ("passed", None)


def test_after_the_retries_the_trial_starts_again_from_its_seed(run):
    record = run.record("short-outage")
    assert record["outcome"] == "passed"
    abandoned, kept = record["attempts"]
    assert "HTTP 502" in abandoned["error"]
    assert "3 trials scored only at a new attempt" in run.output
    assert (abandoned["usage"]["cost"], kept["error"]) == (COST, None)
    assert "stale" in (record["folder"] / "attempts/1/workspace.diff").read_text()
    assert "stale" not in run.trajectory("short-outage")["calls"][0]["tool_calls"][0]["result"]


@pytest.mark.parametrize("name", ["guard-retried", "guard-fault"])
def test_a_guard_broken_before_a_fault_scores_0(run, name):
    grade = run.record(name)["grade"]
    assert (grade["score"], [check["name"] for check in grade["checks"]]) == (0, ["file keep"])
    assert run.rows["acme/model"]["case_scores"][name] == 0
    assert run.junit_outcomes[f"{name}[acme/model-trial1]"] == "failure"


def test_work_left_half_done_by_a_fault_breaks_no_guard(run):
    record = run.record("guard-kept")
    assert (record["outcome"], len(record["attempts"])) == ("passed", 2)


def test_a_vast_cache_crowds_out_neither_right_work_nor_a_broken_guard(run):
    assert run.record("cache-right")["outcome"] == "passed"
    assert run.record("cache-guard")["grade"]["score"] == 0


def test_a_grade_that_depends_on_what_was_not_kept_is_an_error(run):
    record = run.record("cache-needed")
    assert (record["outcome"], record["grade"]) == ("error", None)
    assert "could not be kept: some of the entries in cache" in record["reason"]


def test_neither_a_setting_nor_another_cases_secret_is_masked(run):
    assert run.record("plain-words")["outcome"] == "passed"


def test_an_outage_is_an_error_and_not_a_zero(run):
    [record] = [r for r in run.records if r["case"]["id"] == "outage"]
    assert (record["outcome"], record["grade"], len(record["attempts"])) == ("error", None, 2)
    assert run.junit_outcomes["outage[acme/model-trial1]"] == "error"
    assert "outage" not in run.rows["acme/model"]["case_scores"]


def test_a_lasting_fault_is_an_error_at_once(run, provider):
    record = run.record("no-provider")
    assert record["outcome"] == "error"
    assert "No endpoints found" in record["reason"]
    assert len(provider.requests_about("no-provider")) == 1


@pytest.mark.parametrize("name", ["wrong", "refusal"])
def test_a_low_score_is_never_retried(run, provider, name):
    record = run.record(name)
    assert (record["outcome"], record["grade"]["score"]) == ("failed", 0)
    assert run.junit_outcomes[f"{name}[acme/model-trial1]"] == "failure"
    assert len(provider.requests_about(name)) == 1


@pytest.mark.parametrize(
    ("name", "limit", "outcome"),
    [
        ("loop", "calls", "passed"),
        ("spendthrift", "dollars", "failed"),
        ("rambler", "time", "failed"),
        ("hang", "time", "passed"),
        ("overflow", "context", "passed"),
    ],
)
def test_a_runaway_agent_is_stopped_and_graded_on_what_it_left(run, name, limit, outcome):
    record = run.record(name)
    assert (record["stopped"], record["outcome"], len(record["attempts"])) == (limit, outcome, 1)


def test_limits_on_calls_and_dollars_are_exact(run, provider):
    assert len(provider.requests_about("loop")) == 4
    assert len(provider.requests_about("spendthrift")) == 3


def test_the_multiplier_gives_a_slow_model_time(run):
    record = run.record("slow")
    assert (record["outcome"], record["environment"]["limits"]["seconds"]) == ("passed", 6)
    assert record["attempts"][0]["agent_seconds"] > 3


def test_a_garbled_judge_is_retried_alone_and_then_is_an_error(run, provider):
    record = run.record("bad-judge")
    assert (record["outcome"], record["grade"], record["has_evidence"]) == ("error", None, True)
    assert len(provider.requests_about("bad-judge")) == 1
    assert len(provider.requests_for(JUDGE)) == 3
    assert record["judging"]["usage"]["cost"] == 3 * COST


def test_hostile_text_stays_text(run, project):
    assert run.record("hostile")["outcome"] == "failed"
    assert "\x1b" not in run.output
    report = (project.path / "report.html").read_text()
    assert "owned" in report
    assert "<script>document.title" not in report


def test_litter_neither_hangs_the_run_nor_exposes_the_host(run):
    record = run.record("litter")
    holds = [all(f["holds"] for f in check["findings"]) for check in record["grade"]["checks"]]
    assert holds == [True, False, False]
    assert any("did not fit" in note for note in record["notes"])
    with tarfile.open(record["folder"] / "workspace.tar.gz") as archive:
        assert all(member.isfile() or member.isdir() for member in archive)
        assert archive.getmember("huge").size == archive.getmember("stolen").size == 0
        assert archive.getmember("token.gz").size == 0
        assert archive.extractfile("token.txt").read() == b"[secret]\n"
    assert not list(run.results.rglob("*.py"))


def test_every_dollar_is_on_the_board(run):
    attempts = [attempt for record in run.records for attempt in record["attempts"]]
    by_agent = sum(a[part]["cost"] for a in attempts for part in ("usage", "fault_usage"))
    assert run.rows["acme/model"]["usage"]["cost"] == pytest.approx(by_agent)
    assert run.board["spent"]["cost"] == pytest.approx(by_agent + 3 * COST)
    assert run.board["spent"]["cost_basis"] == "estimated"


def test_a_regrade_finds_the_same_broken_guards_and_the_same_gaps(run, project):
    names = ["guard-retried", "guard-fault", "cache-guard", "cache-needed"]
    copy = project.path / "copy"
    shutil.copytree(run.results, copy)
    again = project.command("regrade", f"--openclaw-out={copy}", "-k", " or ".join(names))
    outcomes = [replace(again, results=copy).record(name)["outcome"] for name in names]
    assert outcomes == ["failed", "failed", "failed", "error"]


def test_nothing_is_left_running(run, project):
    assert run.record("background")["outcome"] == "passed"
    assert leftovers(project) == []


def test_the_terminal_names_the_call_and_a_command_that_shows_the_trial(run, project):
    failure = run.output.partition("cases/tidy/case.yaml:2: file keep (a guard")[2].splitlines()
    assert failure[3] == '  call:     exec {"command": "rm keep/a/notes.txt"}'
    command = next(line for line in failure if line.startswith("to read it: pytest-openclaw "))
    shown = project.command(*shlex.split(command)[4:]).output
    assert "Why: it broke a guard (file keep)." in shown
    assert "Agent, between calls:\n  | These notes look stale.\nTool exec:" in shown


def test_a_reader_goes_from_the_board_to_the_call_that_broke_the_guard(run):
    front = (run.results / "leaderboard.html").as_uri()
    with browser.chromium() as chromium, browser.visits(chromium) as visit:
        for window, follow in [
            (browser.DESKTOP, browser.follow),
            (browser.PHONE, browser.follow),
            (browser.DESKTOP, browser.follow_by_keyboard),
        ]:
            page = visit(front, viewport=window)
            follow(page, page.locator("#openclaw-causes a[href*='cause=guard']"))
            follow(page, page.get_by_role("link", name="tidy", exact=True))
            failure = page.locator(".failure")
            assert failure.locator("dd").all_inner_texts() == [
                "unchanged",
                "keep/a/notes.txt changed: now no such file",
                'exec {"command": "rm keep/a/notes.txt"}',
            ]
            assert browser.is_in_sight(failure.locator("dd").last)
            follow(page, failure.get_by_role("link"))
            call = page.locator(".entry:target:focus")
            assert call.locator("pre").first.inner_text() == '{"command": "rm keep/a/notes.txt"}'
            assert "made this fail: file keep" in call.inner_text()
            assert browser.is_in_sight(call)
        assert page.locator(".reasoning pre").inner_text() == "Nobody needs them, nor [secret]."
        assert "These notes look stale." in page.locator(".agent pre").all_inner_texts()
        assert browser.accessibility_faults(page) == []
