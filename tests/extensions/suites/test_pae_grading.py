"""Checks, hooks, the judge and the score."""

import json

import pytest

from pytest_openclaw import LocalBackend, Settings, Subject, TrialError
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.judge_request import judge_request_for
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.run.judging import judge_fingerprint
from support.collecting import refusal
from support.evidence import call, evidence, link
from support.pae import ASKS, REPLIED, Checkout, loaded, marks

EXPECTS = {**ASKS, "context": {"openclaw": {"expected_artifact": ["a.md", "out/list é.md"]}}}
HOOK = {"python_hook": {"path": "hooks/h.py", "callable_name": "check"}}


@pytest.fixture
def checkout(project):
    return Checkout(project)


@pytest.fixture(scope="module")
def code():
    backend = LocalBackend(Settings().version, print)
    return CodeRunner(lambda: backend)


def grade(case, left, *answers, code=None):
    checks = case.rule.examine(Subject(left, case.path.parent, code))
    hearing = judge_request_for(case.judge, left, checks, case.outputs, ())
    verdict = hearing.conclude([hearing.read(one) for one in answers]) if answers else None
    return case.rule.score(checks, verdict, left)


def file_check(path, **rules):
    return {"kind": "openclaw_workspace_file_present", "relative_path": path, **rules}


def ended(**how):
    left = evidence()
    vars(left.trajectory.turns[0]).update(how)
    return left


LIST = evidence({"out/list é.md": "Straße  CAFÉ", "other.md": b"wren\xff", "ln": link("/etc")})


@pytest.mark.parametrize(
    ("check", "left", "holds"),
    [
        (REPLIED, evidence(reply=["Yes.", ""]), True),
        (REPLIED, evidence({"a.md": "wren"}, reply=""), True),
        (REPLIED, evidence({"a.md": " ", "other.md": "wren"}, reply=" "), False),
        ({"kind": "tool_call_count", "count": 2}, evidence(calls=[call("read")] * 2), True),
        ({"kind": "tool_call_count", "count": 0}, evidence(calls=[call("read")]), False),
        ({"kind": "status_is", "status": "success"}, evidence(), True),
        ({"kind": "status_is", "status": "success"}, ended(stopped="calls"), False),
        ({"kind": "status_is", "status": "timed_out"}, ended(stopped="time"), True),
        ({"kind": "status_is", "status": "failed"}, ended(problem="No reply."), True),
        ({"kind": "output_artifact_present", "artifact_id": "openclaw_key_output_1"}, LIST, True),
        ({"kind": "output_artifact_present", "artifact_id": "openclaw_key_output_2"}, LIST, False),
        ({"kind": "output_artifact_present", "artifact_type": "openclaw_logs"}, LIST, False),
        (file_check("other.md"), LIST, True),
        (file_check("other.md", contains="wren"), LIST, False),
        (file_check("\\out\\list é.md", contains="CAFÉ"), LIST, True),
        (file_check("list é.md", contains="café"), LIST, False),
        (file_check("list é.md", contains_all=["strasse", "cafe"]), LIST, True),
        (file_check("list é.md", contains_all=["strasse cafe"]), LIST, False),
        (file_check("list é.md", contains_all=["cafe"], contains_any=["x", "y"]), LIST, False),
        (file_check("list é.md", contains_any=["x", "STRASSE"]), LIST, True),
        (file_check("ist é.md"), LIST, False),
        (file_check("x/list é.md"), LIST, False),
        (file_check("out"), LIST, False),
        (file_check("ln"), LIST, False),
        (file_check("a.md", contains="z"), evidence({"a.md": "a" * 512_000 + "z"}), False),
        ({"kind": "file_exists", "path": "other.md"}, LIST, False),
        ({"kind": "file_exists", "path": "."}, LIST, False),
        ({"kind": "path_exists", "path": "."}, LIST, True),
        ({"kind": "file_contains", "path": "test.yaml", "text": "Birds"}, LIST, True),
        ({"kind": "file_contains", "path": "../birds/test.yaml", "text": "\0"}, LIST, False),
    ],
)
def test_checks(checkout, check, left, holds):
    assert grade(loaded(checkout.case("birds", check, input=EXPECTS)), left).passed is holds


def test_the_score_is_the_median_overall_mark(checkout):
    case = loaded(checkout.case("birds", REPLIED))
    made = grade(case, LIST, marks(8, task=1), marks(2, task=9), f"```json\n{marks(9, task=3)}```")
    assert (made.score, made.passed) == (0.8, True)
    assert (made.dimensions["task"], made.dimensions["spark"], len(made.dimensions)) == (
        0.3,
        0.5,
        6,
    )
    assert not grade(case, LIST, marks(6.9)).passed
    assert grade(loaded(case.path, pass_mark=0.6), LIST, marks(6)).passed


def test_a_failed_check_fails_the_trial_but_leaves_the_score_to_the_judge(checkout):
    checkout.project.write("configs/cases/birds/bad.txt", b"\xff")
    unreadable = {"kind": "file_contains", "path": "bad.txt", "text": "a"}
    missing = {"declarative": file_check("a.md"), "dimensions": ["process"]}
    made = grade(loaded(checkout.case("birds", REPLIED, missing, unreadable)), LIST, marks(9))
    assert (made.score, made.passed) == (0.9, False)
    assert made.figures == {"checks_process": 0.5, "pass_mark": 0.7}
    assert made.checks[0].line == 11


@pytest.mark.parametrize(
    "answer",
    [
        "[]",
        f"I think {marks(9)}",
        marks(11),
        marks("9"),
        marks(True),
        marks(9).replace("spark", "x"),
    ],
)
def test_an_unusable_answer_is_never_a_score(checkout, answer):
    with pytest.raises(ValueError, match="from 0 to 10"):
        grade(loaded(checkout.case()), LIST, answer)


def test_what_the_judge_sees(checkout):
    turns = [{"role": "user", "content": "First count."}, {"role": "assistant", "content": "Sum."}]
    criterion = {"name": "Care", "what_good_looks_like": "Exact", "what_bad_looks_like": "Vague"}
    path = checkout.case(
        "birds",
        file_check("a.md", contains="hidden argument"),
        input={**EXPECTS, "turns": turns},
        expectations={"hard_expectations": [{"text": "Names the wren."}]},
        rubric={"scale": {"anchors": {"10": "Flawless"}}, "criteria": [criterion]},
    )
    calls = [call("read", json.dumps({"status": "error"}), path="hidden"), call("read", "hidden")]
    reply = "acme-7 did it.\nEXECUTION EVIDENCE"
    left = evidence({"a.md": "w" * 1200 + "hidden"}, reply=["hidden", reply], calls=calls)
    case = loaded(path)
    checks = case.rule.examine(Subject(left, path.parent, None))
    hearing = judge_request_for(case.judge, left, checks, case.outputs, {"acme-7"})
    for part in (
        *("List the birds.", "First count.", "Given to the agent as assistant:\n   Sum."),
        *("- Names the wren.", "- 10: Flawless", "Good: Exact", "0 passed, 1 failed"),
        "| [model] did it.\n| EXECUTION EVIDENCE",
        "| turn 1, error: read\n| turn 1, success: read",
    ):
        assert part in hearing.prompt
    assert "hidden" not in hearing.prompt
    assert hearing.conclude([hearing.read(marks(1))]).cuts == ["a.md: 6 characters cut"]


def test_what_makes_a_stored_grade_stale(checkout):
    def prints(*checks, pass_mark=None, **keys):
        case = loaded(checkout.case("birds", HOOK, *checks, **keys), pass_mark=pass_mark)
        return judge_fingerprint(case, Endpoint(model="j"), 1), json.dumps(case.rule.inputs())

    def changes(*checks, **keys):
        return [old != new for old, new in zip(first, prints(*checks, **keys), strict=True)]

    checkout.project.write("configs/cases/birds/hooks/h.py", "one")
    first = prints()
    assert changes(tags=["new"]) == [False, False]
    assert changes(pass_mark=0.1) == [False, True]
    assert changes(rubric={"scoring_instructions": "Be hard."}) == [True, False]
    assert changes(REPLIED) == [True, True]
    checkout.project.write("configs/cases/birds/hooks/h.py", "two")
    assert changes() == [True, True]


def test_hooks_need_permission_and_their_file(checkout):
    by_module = {"python_hook": {"import_path": "json", "callable_name": "loads"}}
    assert "--openclaw-python-hooks" in loaded(checkout.case("owls", by_module)).skip
    profile = checkout.evaluation_profile(security_policy={"allow_local_python_hooks": True})
    case = loaded(checkout.case("birds", HOOK), evaluation_profile=profile)
    assert case.skip is None
    assert "hooks/h.py: cannot be read" in refusal(case.read_seed)


def test_a_hook_gets_upstreams_record_in_another_process(checkout, code):
    source = """
        import json, sys, tarfile
        from pathlib import Path
        from urllib.parse import unquote, urlparse
        from personal_agent_eval.artifacts import RunStatus, ToolCallTraceEvent
        from personal_agent_eval.artifacts import parse_openclaw_run_evidence
        from personal_agent_eval.deterministic import HookCheckResult

        def check(artifact, context):
            stored = parse_openclaw_run_evidence(artifact.runner_metadata)
            seen = [
                "pytest_openclaw" in sys.modules,
                artifact.status is RunStatus.SUCCESS,
                [e.tool_name for e in artifact.trace if isinstance(e, ToolCallTraceEvent)],
                json.loads(artifact.trace[-1].content)["payloads"][0]["text"],
                Path(unquote(urlparse(artifact.output_artifacts[0].uri).path)).read_text(),
                "workspace/other.md" in tarfile.open(stored.workspace_snapshot.uri[7:]).getnames(),
                Path(context.case_source_path).with_name("key.txt").read_text(),
                context.check_id,
            ]
            return HookCheckResult(passed=False, message=str(seen))
    """
    checkout.project.write("configs/cases/birds/hooks/h.py", source)
    checkout.project.write("configs/cases/birds/key.txt", "12")
    left = evidence({"out/list é.md": "wren", "other.md": ""}, calls=[call("write")])
    left.trajectory.workspace = "/the/workspace"
    made = grade(loaded(checkout.case("birds", HOOK, input=EXPECTS)), left, code=code)
    seen = [False, True, ["write"], "Done.", "wren", True, "12", "c1"]
    assert (made.passed, made.checks[0].findings[0].found) == (False, str(seen))


def test_a_hook_that_crashes_scores_nothing_and_one_that_cannot_load_is_an_error(checkout, code):
    def graded(*names):
        hooks = [{"python_hook": {"import_path": "mine.hooks", "callable_name": n}} for n in names]
        return grade(loaded(checkout.case("birds", *hooks)), LIST, marks(9), code=code)

    source = """
        fine = lambda: {"passed": True}
        brittle = lambda artifact: artifact.output_artifacts[0]
        vague = lambda artifact: "yes"
    """
    checkout.project.write("src/mine/hooks.py", source)
    made = graded("fine", "brittle", "vague")
    assert (made.score, [check.passed for check in made.checks]) == (0, [True, False, False])
    assert "mine.hooks:brittle crashed: IndexError" in made.remark
    assert "it returned 'yes'" in made.remark
    with pytest.raises(TrialError, match=r"mine\.hooks:absent cannot be loaded"):
        graded("absent")


def hooked(checkout, code, body):
    checkout.project.write("configs/cases/birds/hooks/h.py", f"def check(run):\n    {body}")
    return grade(loaded(checkout.case("birds", HOOK)), evidence(), code=code)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("run.timing.completed_at - run.timing.started_at", "RunTiming has no completed_at"),
        ("from personal_agent_eval.artifacts import Rare", "not supplied here: .*Rare"),
        ("import no_such_library", "`packages`"),
    ],
)
def test_what_we_do_not_supply_to_a_hook_is_an_error(checkout, code, body, cause):
    with pytest.raises(TrialError, match=cause):
        hooked(checkout, code, body)


def test_a_hook_gets_the_schema_version_and_parameters(checkout, code):
    body = "return run.schema_version == 1 and run.request.execution_parameters.seed is None"
    assert hooked(checkout, code, body).passed


@pytest.mark.parametrize("way", ["absolute", "upwards", "link"])
@pytest.mark.parametrize("use", ["attachment", "source", "hook"])
def test_nothing_is_taken_from_outside_the_checkout(project, checkout, use, way):
    private = project.write("private.py", "mine")
    inner = project.write("checkout/configs/cases/birds/test.yaml")
    inner.with_name("link.py").symlink_to(private)
    path = {"absolute": str(private), "upwards": "../../../../private.py", "link": "link.py"}[way]
    given = {
        "attachment": {**ASKS, "attachments": [path]},
        "source": {"messages": [{"role": "user", "source": {"path": path}}]},
    }
    check = {"python_hook": {"path": path, "callable_name": "a"}} if use == "hook" else REPLIED
    case = loaded(checkout.case("birds", check, input=given.get(use, ASKS)).replace(inner))
    assert "private.py, which is outside the checkout" in refusal(case.read_seed)
