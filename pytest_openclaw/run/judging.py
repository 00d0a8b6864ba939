"""The judge of one trial. `openclaw_judge` is one of these."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.rubric import DEFAULT_THRESHOLD, Rubric
from pytest_openclaw.errors import NotRun, OpenClawError
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult
from pytest_openclaw.grading.hearing import hearing_for
from pytest_openclaw.grading.judge import ModelJudge
from pytest_openclaw.grading.verdict import INSTRUCTIONS, Verdict
from pytest_openclaw.relay.caller import Caller
from pytest_openclaw.relay.endpoint import Endpoint
from pytest_openclaw.relay.ledger import Account
from pytest_openclaw.results.record import ContestantInfo, Judging
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import Settings, stall_seconds
from pytest_openclaw.run.tape import Recorder, Replay
from pytest_openclaw.text import digest


class Judge:
    """Scores the trial so far against criteria in words."""

    def __init__(self, panel: "Panel") -> None:
        self._panel = panel

    def assess(
        self,
        *criteria: Any,
        threshold: float = DEFAULT_THRESHOLD,
        anchors: dict[float, str] | None = None,
    ) -> Verdict:
        """A criterion is a sentence, or a dict with the keys that a case file gives one."""
        __tracebackhide__ = True
        fields = {"criteria": criteria, "threshold": threshold, "anchors": anchors or {}}
        return self._panel.assess(Rubric.model_validate(fields))


def judge_fingerprint(case: Case, endpoint: Endpoint | None, repeats: int) -> str | None:
    if not (case.judge and endpoint):
        return None
    who = endpoint.model_dump(include={"model", "base_url", "params", "routing"})
    return digest(case.judge.model_dump(mode="json"), case.outputs, who, repeats, INSTRUCTIONS)


class Panel:
    """Holds what the judge did in a trial, for the record."""

    def __init__(
        self,
        run: Run,
        settings: Settings,
        test: str,
        case: Case,
        contestant: ContestantInfo,
        evidence: Callable[[], Evidence],
        tape: Recorder | Replay | None,
    ) -> None:
        self._tape = tape
        self.endpoint = run.judge_for(settings, case.suite, is_live=contestant.is_live)
        self._repeats = run.judge_repeats(settings, case.suite)
        self.fingerprint = judge_fingerprint(case, self.endpoint, self._repeats)
        if isinstance(tape, Replay) and case.judge:
            self.fingerprint = digest("replayed", case.judge.model_dump(mode="json"))
        self.verdicts: list[Verdict] = []
        self.error: OpenClawError | None = None
        self._run, self._settings, self._test = run, settings, test
        self._case, self._contestant, self._evidence = case, contestant, evidence
        self._judge: ModelJudge | None = None

    @property
    def exchanges(self) -> list[dict[str, Any]]:
        return self._judge.exchanges if self._judge else []

    def describe(self) -> Judging:
        if self._judge:
            return Judging(model=self._judge.caller.endpoint.model, usage=self._judge.usage)
        return Judging(left_out=not (self.endpoint or self._contestant.is_replayed))

    def assess(self, rubric: Rubric, checks: Sequence[CheckResult] = ()) -> Verdict:
        try:
            self.verdicts.append(self._verdict(rubric, checks))
        except OpenClawError as error:
            self.error = error
            raise
        return self.verdicts[-1]

    def _verdict(self, rubric: Rubric, checks: Sequence[CheckResult]) -> Verdict:
        if isinstance(self._tape, Replay):
            return self._tape.verdict(rubric, self._evidence())
        if not self.endpoint:
            raise NotRun("it needs a judge; name one with --openclaw-judge")
        evidence = self._evidence()
        names = self._model_names(evidence)
        hearing = hearing_for(rubric, evidence, checks, self._case.outputs, names)
        self._judge = self._judge or self._seat(self.endpoint)
        verdict = self._judge.judge(hearing)
        if self._tape:
            self._tape.keep_verdict(rubric, evidence, verdict)
        return verdict

    def _seat(self, endpoint: Endpoint) -> ModelJudge:
        run, settings = self._run, self._settings
        endpoint, listing = run.resolve(endpoint)
        caller = Caller(endpoint, Account(run.ledger, self._test, "judge"), run.notify)
        return ModelJudge(caller, listing, self._repeats, stall_seconds(settings))

    def _model_names(self, evidence: Evidence) -> set[str]:
        if not self._contestant.is_live:
            return set()
        ids = {self._contestant.model, *(call.model or "" for call in evidence.trajectory.calls)}
        ids |= {name.partition(":")[0] for name in ids}
        ids |= {name.rpartition("/")[2] for name in ids}
        # A name that is one plain word, such as "auto", would blank out ordinary text.
        return {
            name for name in ids if re.search(r"[\d/_-]", name) and re.search(r"[a-zA-Z]", name)
        }
