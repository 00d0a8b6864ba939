"""Stored runs of made-up contestants, for the report's tests and its screenshot."""

import random
from datetime import UTC, datetime

from pytest_openclaw.core.chats import ChatFile, ChatHistory, ChatMessage, Moment
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, StepScore, Verdict
from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.core.trajectory import ModelCall, Question, StepInfo, Trajectory, Turn
from pytest_openclaw.results.store import save_evidence
from support.evidence import Grader, call, evidence
from support.records import DOCKER, billed, record, store_run

DOMAINS = ["tool_use", "planning", "constraints", "error_recovery", "synthesis", "safety"]
SKILL_AND_PRICE = {
    "made-up/large": (0.9, 0.21),
    "made-up/medium": (0.78, 0.034),
    "made-up/dear": (0.6, 0.09),
    "made-up/small": (0.35, 0.004),
}
_WROTE = [call("write", path="out", content="4")]
_FAILURES = [
    (_WROTE, "Done.", False),
    (_WROTE, "It is 4.", False),
    (_WROTE, "Done.", True),
    ([call("exec", "No module\n(Command exited with code 1)", command="add")], "I cannot.", False),
    (_WROTE, "Done.", False),
    ([], "It is 4.", False),
]


def trial_with_evidence(folder, text, label="a", case="x", **fields):
    """A failed trial in which the agent wrote `text` wherever it can. Returns what to store."""
    left = {"reply": text, "calls": [call(text, result=text, **{text: text})]}
    files = {"out": text}
    criterion = {"text": "It is polite.", "score": 0, "quote": text, "reason": text}
    verdict = Verdict(score=0, threshold=0.7, criteria=[criterion], notes=text)
    grade = Grader(folder)("- {file: out, equals: 5}", files, verdict=verdict, **left)
    return record(label, case, grade, **fields), evidence(files, **left)


def trial_over_days(text, label="a"):
    """A failed trial of two agents in chats, with `text` wherever an agent can put it."""
    times = ["27T09:00Z", "27T21:00Z", "28T10:00+01:00", "28T22:00+01:00"]
    start, *beats = (datetime.fromisoformat(f"2027-03-{time}") for time in times)
    steps = {"prompt": "owner: Tidy up.", "change": "change mail", "wait": "wait 2d"}
    denied = call("exec", "denied", command=text).model_copy(update={"agent": "home"})
    trajectory = Trajectory(
        agents=["home", "family"],
        steps=[
            StepInfo(number=number, kind=kind, description=said, at=start)
            for number, (kind, said) in enumerate(steps.items(), start=1)
        ],
        turns=[
            Turn(prompt="Tidy up.", reply=text, step=1, agent="home"),
            *(
                Turn(prompt="", started_by="heartbeat", step=3, at=at, agent="family")
                for at in beats
            ),
        ],
        calls=[ModelCall(turn=1, tool_calls=[denied]), ModelCall(turn=1, text=text)],
        questions=[Question(kind="approval", text=text, answer="denied", turn=1, after_calls=1)],
    )
    trajectory.steps[1].paths = [f"mail/{text}"]
    photo, first = ChatFile(name=text, kind="photo"), {"chat": "owner", "at": start, "turn": 1}
    last = {"at": beats[-1], "turn": 4, "after_calls": 2}
    messages = [
        ChatMessage(id=1, sender="owner", text="Tidy up.", files=[photo], **first),
        ChatMessage(id=2, sender=None, text=text, after_calls=2, **first),
        ChatMessage(id=3, sender=None, text=text, chat="family", deleted=Moment(**last), **last),
    ]
    broken = Finding(holds=False, expected="no message", found=text, guard=True)
    grade = Grade(
        score=0,
        passed=False,
        checks=[
            CheckResult(name=text, step=1, findings=[Finding(holds=True, expected="a", found="a")]),
            CheckResult(name="silence", step=3, findings=[broken]),
        ],
        steps=[
            StepScore(number=1, description="", score=1, passed=True),
            StepScore(number=3, description="", score=0, passed=False),
            StepScore(number=4, description="restart", score=0, passed=False, is_reached=False),
        ],
    )
    chats = ChatHistory(channel="telegram", messages=messages)
    return record(label, "days", grade), Evidence(trajectory, {}, {}, chats=chats)


def store_with_evidence(folder, day, *trials, **fields):
    run = store_run(folder, day, [one for one, _ in trials], **fields)
    for one, left in trials:
        save_evidence(run.trial(one.slot), left, [])
    return run


def store_sample(folder, cases=24, runs=3):
    luck = random.Random(3)
    ease = [luck.uniform(-0.3, 0.3) for _ in range(cases)]
    for day in range(runs):
        records = [
            _trial(luck, label, number, skill + ease[number], price, day)
            for label, (skill, price) in SKILL_AND_PRICE.items()
            for number in range(cases)
        ]
        _store(folder, day, records)
    older = DOCKER.model_copy(update={"openclaw_version": "2026.6.11"})
    records = [_trial(luck, "made-up/medium", n, 0.7, 0.03, runs) for n in range(cases)]
    _store(folder, runs, [one.model_copy(update={"environment": older}) for one in records])


def _store(folder, day, records):
    """Each failure gets a check, and one of a few ways to have failed it."""
    failed = [one for one in records if one.outcome == "failed"]
    ways = [(one, *_FAILURES[number % len(_FAILURES)]) for number, one in enumerate(failed)]
    for one, _, _, is_guard in ways:
        finding = Finding(holds=False, expected="the number 5", found='"4"', guard=is_guard)
        one.grade.checks = [CheckResult(name="file out", findings=[finding])]
    run = store_run(folder, day, records)
    for one, calls, reply, _ in ways:
        trajectory = evidence(reply=reply, calls=calls).trajectory
        trajectory.calls.append(ModelCall(turn=1, text=reply))
        (run.trial(one.slot) / "trajectory.json").write_text(trajectory.model_dump_json())


def _trial(luck, label, number, chance, price, day):
    domain = DOMAINS[number % len(DOMAINS)]
    score = 1 if luck.random() < chance else luck.choice([0, 0, 0.5])
    usage = billed(price * luck.uniform(0.5, 1.5), input_tokens=40_000, cached_tokens=22_000)
    made = record(label, "", score, usage=usage, seconds=luck.uniform(10, 90))
    made.attempts[0].started_at = datetime(2026, 12, 1 + day, tzinfo=UTC)
    made.case = CaseInfo(id=f"{domain}/case-{number}", domain=domain, tags=["core"] * (number % 2))
    return made
