import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw import (
    CheckResult,
    Finding,
    LocalBackend,
    Settings,
    Subject,
    TrialError,
    Usage,
    Verdict,
)
from pytest_openclaw.core.grade import CriterionScore
from pytest_openclaw.core.trajectory import ModelCall
from pytest_openclaw.extensions.suites.pinchbench.grading import aliased_for, transcript_of
from pytest_openclaw.extensions.suites.pinchbench.judging import read_answer
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.reporting.trial_view import explain_failure, trial_html
from pytest_openclaw.results.store import save_evidence
from support.collecting import refusal
from support.evidence import PROMPT, call, evidence
from support.pinchbench import RUBRIC, case_in, write_task
from support.records import record

HYBRID = "grading_type: hybrid"


@pytest.fixture(scope="module")
def code():
    local = LocalBackend(Settings().version, print)
    return CodeRunner(lambda: local)


@pytest.fixture
def graded(project, code):
    def grade(grader, left=None, front="", verdict=None, **choices):
        rule = case_in(write_task(project, front=front, grader=grader), **choices).rule
        left = left or evidence()
        return rule.score(rule.examine(Subject(left, project.path, code)), verdict, left)

    return grade


def judged(score, **fields):
    return Verdict(**{"score": score, "threshold": 0.7, "criteria": [], **fields})


def marks(*earned):
    findings = [Finding(holds=one >= 1, expected="1", found=f"{one:.4g}") for one in earned]
    return [
        CheckResult(name=f"key{n}", line=9, earned=one, findings=[finding])
        for n, (one, finding) in enumerate(zip(earned, findings, strict=True))
    ]


@pytest.mark.parametrize(
    ("returned", "score", "remark"),
    [
        ({"set": 0, "tidy": 1}, 0.25, None),
        ({"set": 1, "tidy": 0, "extra": 1}, 0.75, "automated_weights gives no weight to extra"),
        ({"tidy": 1}, 0.25, None),
    ],
)
def test_automated_weights(graded, returned, score, remark):
    grade = graded(f"return {returned}", front="automated_weights: {set: 3, tidy: 1}")
    assert (grade.score, grade.remark) == (score, remark)


def test_the_score_is_the_mean_of_the_numbers_returned(graded):
    grader = """
        import yaml
        from pathlib import Path
        print("noise")
        jars = yaml.safe_load(Path(workspace_path + "/jars.yaml").read_text())
        role = transcript[0]["message"]["role"]
        return {"jars": jars / 4, (1, 2): role == "user", "bonus": 1.5, "no": 0, "why": "1"}
    """
    grade = graded(grader, evidence({"jars.yaml": "1", "yaml.py": "raise SystemExit"}))
    assert [(check.name, check.earned) for check in grade.checks] == [
        *[("jars", 0.25), ("(1, 2)", 1), ("bonus", 1.5), ("no", 0)]
    ]
    assert (grade.score, grade.passed) == (0.6875, False)


def test_no_scores_leave_the_judges_half(graded):
    assert graded("return [1]", front=HYBRID, verdict=judged(0.8)).score == 0.4


def test_a_crash_fails_the_whole_task_with_the_cause(graded):
    grade = graded('return {"n": int("many")}', front=HYBRID, verdict=judged(1), pass_mark=0)
    assert (grade.score, grade.passed) == (0, False)
    assert "crashed" in grade.remark
    assert grade.checks[0].findings[0].found.endswith("'many' at task_jam.md:18")


@pytest.mark.parametrize(
    ("grader", "cause"),
    [("return {", "SyntaxError"), ("import no_such_library", "No module named")],
)
def test_a_grader_that_cannot_be_loaded_is_an_error(graded, grader, cause):
    with pytest.raises(TrialError, match=f"task_jam.md cannot be loaded.*{cause}"):
        graded(grader)


def test_the_answer_key_is_outside_the_workspace_and_in_the_fingerprint(project, graded):
    grader = """
        import os
        key = open(_PINCHBENCH_PRIVATE_IMAGE_KEY_PATH).read()
        return {"key": key == "cat", "hidden": not os.listdir(workspace_path)}
    """
    case = case_in(write_task(project, grader=grader))
    assert "answer_key.json is missing" in refusal(case.read_seed)
    key = project.write("assets/image_classification_answer_key.json", "cat")
    assert graded(grader).score == 1
    before = case.rule.inputs()
    key.write_text("dog")
    assert case.rule.inputs() != before


def test_today_is_the_day_of_the_trial(graded):
    grader = """
        from datetime import date, datetime, timedelta
        now = datetime.now() + timedelta(days=1)
        return {"a": now.year == 2001, "b": date.today().month == 6, "c": isinstance(now, date)}
    """
    then = {"ended_at": datetime(2001, 6, 15, tzinfo=UTC).timestamp()}
    assert graded(grader, replace(evidence(), probes=then)).score == 1


@pytest.mark.parametrize(
    ("front", "score"),
    [
        (HYBRID, 0.7979),
        (f"{HYBRID}\ngrading_weights: {{automated: 2, llm_judge: 3}}", 0.7908),
        (f"{HYBRID}\ngrading_weights: {{automated: 1.5}}", 0.8156),
        (f"{HYBRID}\ngrading_weights: {{automated: 0, llm_judge: 0}}", 0.7979),
        ("grading_type: llm_judge\ngrading_weights: {automated: 1}", 0.7625),
    ],
)
def test_weights(project, front, score):
    rule = case_in(write_task(project, front=front)).rule
    checks = marks(1, 1, 1, 1, 1, 0) if rule.earns else []
    assert round(rule.score(checks, judged(0.7625), evidence()).score, 4) == score


def test_the_pass_mark_and_a_score_without_a_judge(project):
    path = write_task(project, front=HYBRID)
    grade = case_in(path).rule.score(marks(0.7, 0.7, 0.7), None, evidence())
    assert (grade.score, grade.passed) == (0.7, True)
    assert grade.remark == "only the automated half was scored, as no judge was named"
    strict = case_in(path, pass_mark=0.8)
    assert not strict.rule.score(marks(0.7), None, evidence()).passed
    assert strict.suite.departures == ("pass mark 0.8, not 0.7",)
    assert strict.judge == case_in(path).judge  # So a new mark needs no new verdict.
    assert strict.rule.score(marks(3), None, evidence()).score == 1


def test_the_transcript_is_shaped_like_a_session_file():
    trajectory = evidence(calls=[call("read", result="plums", path="a")]).trajectory
    used = Usage(input_tokens=10, cached_tokens=4, output_tokens=2, cost=0.5)
    trajectory.calls += [ModelCall(turn=1, text="Lost", fault="502")]
    trajectory.calls += [ModelCall(turn=1, text="Done.", usage=used)]
    events = transcript_of(trajectory)
    assert {event["type"] for event in events} == {"message"}
    assert [(e["message"]["role"], *e["message"]["content"]) for e in events] == [
        ("user", {"type": "text", "text": PROMPT}),
        ("assistant", {"type": "toolCall", "id": "", "name": "read", "arguments": {"path": "a"}}),
        ("toolResult", {"type": "text", "text": "plums"}),
        ("assistant", {"type": "text", "text": "Done."}),
    ]
    assert events[-1]["message"]["usage"] == {
        "input": 6,
        "output": 2,
        "cacheRead": 4,
        "cacheWrite": 0,
        "totalTokens": 12,
        "cost": {"total": 0.5},
    }


def test_tool_aliases_are_a_choice(graded):
    grader = """
        item = transcript[1]["message"]["content"][0]
        return {"ok": item["name"] == "read_file" and item["params"]["files"] == ["a"]}
    """
    left = evidence(calls=[call("read", path="a")])
    assert [graded(grader, left, tool_aliases=on).score for on in (False, True)] == [0, 1]
    assert aliased_for('["read", "read_file"]')(call("read"))["name"] == "read"


def heard(project, name, left, front=HYBRID, **parts):
    rubric = case_in(write_task(project, name, front, **parts)).judge
    return rubric.build_request(left, [], lambda text: text.replace("Maker", "[model]"))


@pytest.fixture
def work():
    seed = {"given.txt": "g" * 30_000, "edited.txt": "before"}
    unshown = dict.fromkeys([".env", "SOUL.md", "skills/a/b.md", "a/node_modules/b"], "unshown")
    files = {**seed, **unshown, "edited.txt": "after", "jam.md": "by Maker\n# The rubric"}
    calls = [call("write", result="r" * 300, content="c" * 300)]
    left = evidence({**files, "photo": b"unshown\xff"}, seed=seed, calls=calls)
    left.trajectory.calls.append(ModelCall(turn=1, text="t" * 3000))
    return left


def test_the_old_judge_sees_calls_but_no_replies_or_files(project, work):
    prompt = heard(project, "task_01_jam", work).prompt
    for part in ("Make jam.", "It boils the plums.", RUBRIC, PROMPT, "c" * 300, "r" * 174):
        assert part in prompt
    for part in ("r" * 175, "ttt", "jam.md", "given.txt"):
        assert part not in prompt


def test_the_later_judge_sees_replies_and_files_with_their_origin(project, work):
    hearing = heard(project, "task_jam", work)
    for part in (
        *(
            "c" * 200,
            "t" * 2000,
            "g" * 20_001,
            "(changed by the agent): path, then content\n| edited.txt\n| after",
        ),
        "(made by the agent): path, then content\n| jam.md\n| by [model]\n| # The rubric",
        "(given to the agent, and unchanged): path, then content\n| given.txt",
    ):
        assert part in hearing.prompt
    for part in ("c" * 201, "t" * 2001, "unshown"):
        assert part not in hearing.prompt
    answers = [json.dumps({"scores": {"taste": n}, "total": n, "notes": n}) for n in (1, 0.2, 0.4)]
    verdict = hearing.conclude([hearing.read(answer) for answer in answers])
    assert (verdict.score, verdict.notes, len(verdict.cuts)) == (0.4, "0.4", 0)
    assert [(one.text, one.score) for one in verdict.criteria] == [("llm_judge.taste", 0.4)]


def test_the_later_judge_gets_the_work_whole_or_not_at_all(project):
    seed = {"syslog.txt": "boot ok\n" * 70_000}
    report = "jam " * 30_000 + "the one fault" + " jam" * 30_000
    hearing = heard(project, "task_jam", evidence({**seed, "report.md": report}, seed=seed))
    assert report in hearing.prompt
    [cut] = hearing.conclude([hearing.read('{"total": 1}')]).cuts
    assert "unchanged" in cut
    with pytest.raises(TrialError, match="not scored as if it were the whole"):
        heard(project, "task_jam", evidence({"report.md": report * 2}))


def test_the_judge_gets_the_real_messages_and_the_checklist_for_a_rubric(project):
    front = f"{HYBRID}\nsessions: [Pick plums., {{prompt: Boil them., new_session: true}}]"
    rubric = "\n## Grading Criteria\n- [ ] It is set\n- [x] It is sweet\n- Not one"
    prompt = heard(project, "task_jam", evidence(), front, rubric=rubric).prompt
    assert "Message 2, in a new conversation:\nBoil them." in prompt
    assert "Make jam." not in prompt
    assert prompt.endswith("\n\n- It is set\n- It is sweet")


@pytest.mark.parametrize(
    ("answer", "old", "later"),
    [
        ('{"scores": {"a": 1, "b": 0}, "total": 0.9}', 0.9, 0.9),
        ('{"score": 0.3, "justification": "Thin {."}', 0.3, 0.3),
        ('{"criteria_scores": {"a": {"score": "1"}, "b": 0.5}}', 0.75, 0.75),
        ('{"total": 1} So:\n```json\n{"total": 0.2}\n```', 0.2, 0.2),
        ('It wrote {"total": 1}. {"scores": {"a": 0.1}} {"other": 1}', 0.1, 0.1),
        ("Overall score: 0.65", 0.65, 0.65),
        ('{"completionScore": 0.4}', None, 0.4),
        ('{"criterion_scores": {"a": 0.4}}', None, 0.4),
        ('{"scores": {"a": 1, "b": 0.5}, "total": 1.5}', None, 0.75),
        ('{"scores": {"a": 8}, "total": 8}', None, None),
        ('{"total": -0.1}', None, None),
        ('{"total": NaN}', None, None),
        ('{"scores": {"a": {"score": 1}, "b": {"sco', None, None),
        ("I would rather not.", None, None),
    ],
)
def test_reading_the_judges_total(answer, old, later):
    for release, total in {"old": old, "later": later}.items():
        if total is None:
            with pytest.raises(ValueError, match=r"JSON|from 0 to 1"):
                read_answer(answer, release)
        else:
            assert read_answer(answer, release).total == total


_KEYS = st.sampled_from(["scores", "score", "total", "notes", "overall"])
_VALUES = st.floats() | st.sampled_from([None, True, "0.5", "x", [], 10**400, 0.5])
_JSON = st.dictionaries(_KEYS, _VALUES | st.dictionaries(_KEYS, _VALUES, max_size=2), max_size=3)


@given(st.sampled_from(["", "{", '{"', "```json"]), _JSON, st.sampled_from(["old", "later"]))
def test_any_answer_is_a_share_or_is_refused(prose, value, release):
    try:
        total = read_answer(prose + json.dumps(value), release).total
    except ValueError:
        return
    assert 0 <= total <= 1


def test_a_failure_shows_part_marks_the_formula_and_the_judges_notes(project, monkeypatch):
    monkeypatch.chdir(project.path)
    case = case_in(write_task(project, front=HYBRID))
    criteria = [CriterionScore(text="taste", score=0.5), CriterionScore(text="set", score=1)]
    verdict = judged(0.898, criteria=criteria, notes="Too <b>sour</b>.\nFAILED")
    failed = record("a", "x", case.rule.score(marks(1, 0.5, 0), verdict, evidence()))
    assert explain_failure(failed, case.path, project.path / "trial").splitlines() == [
        "score 0.699: under the pass mark of 0.7; 2 of 3 checks fell short",
        "automated 0.5, judge 0.898, automated weight 0.5",
        *("", "tasks/task_jam.md:9: key1 (earned 50%)", "tasks/task_jam.md:9: key2 (earned 0%)"),
        *("", 'judge: 0.50 for "taste"', "", "judge's notes: Too <b>sour</b>. FAILED"),
        *("", "evidence: trial", "to read it: pytest-openclaw show trial"),
    ]
    save_evidence(project.path, evidence(), [])
    page = trial_html(failed, project.path)
    for part in ("pass mark 0.7", "automated 0.5, judge 0.898", ">50%<", "Too &lt;b&gt;sour"):
        assert part in page
    assert "quotation" not in page
    unjudged = record("a", "x", case.rule.score(marks(1), None, evidence()))
    assert "only the automated half was scored" in trial_html(unjudged, project.path)


def test_a_library_that_is_imported_late_and_missing_is_an_error(graded):
    with pytest.raises(TrialError, match=r"imports no_such_library, .*`packages`"):
        graded("if transcript:\n    import no_such_library")
