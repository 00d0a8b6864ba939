"""The judge of one trial. `openclaw_judge` is one of these."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import NotRun, OpenClawError, TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Verdict
from pytest_openclaw.core.record import ContestantInfo, JudgeInfo
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import digest, map_strings
from pytest_openclaw.grading.judge import ImagesRefused, ModelJudge, opening_messages
from pytest_openclaw.grading.judge_evidence import JudgeLimits
from pytest_openclaw.grading.judge_request import (
    DEFAULT_THRESHOLD,
    JudgeRequest,
    Rubric,
    at_best,
    judge_request_for,
    without_boundary_code,
)
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Account
from pytest_openclaw.network.provider import ProviderClient
from pytest_openclaw.run.history import StoredTrial
from pytest_openclaw.run.replay import Recorder, Replay
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import Settings, stall_seconds


class Judge:
    """The value of `openclaw_judge`. It scores the trial so far against criteria in words."""

    def __init__(self, judge: "TrialJudge") -> None:
        self._judge = judge

    def assess(
        self,
        *criteria: Any,
        threshold: float = DEFAULT_THRESHOLD,
        anchors: dict[float, str] | None = None,
    ) -> Verdict:
        """A criterion is a sentence, or a dict with the keys that a case file gives one."""
        __tracebackhide__ = True
        fields = {"criteria": criteria, "threshold": threshold, "anchors": anchors or {}}
        return self._judge.assess(Rubric.model_validate(fields))


def judge_fingerprint(case: Case, endpoint: Endpoint | None, repeats: int) -> str | None:
    """What all of a case's trials share. `Verdict.request` has one trial's whole request."""
    if not (endpoint and (case.judge or case.is_hand_written)):
        return None
    rubric = case.judge and case.judge.model_dump(mode="json")
    return digest(rubric, case.outputs, _who(endpoint), repeats)


def _who(endpoint: Endpoint) -> dict[str, Any]:
    # Providers that speak Chat Completions are sent the same request, and stored digests lack them.
    provider = () if endpoint.protocol == "chat" else ("provider",)
    return endpoint.model_dump(include={"model", "base_url", "params", "routing", *provider})


class TrialJudge:
    """Asks the judge model about one trial, and keeps what it did for the record."""

    def __init__(
        self,
        run: Run,
        settings: Settings,
        test: str,
        case: Case,
        contestant: ContestantInfo,
        evidence: Callable[[], Evidence],
        recording: Recorder | Replay | None,
        secrets: Callable[[], Secrets],
    ) -> None:
        self._recording, self._secrets = recording, secrets
        self.endpoint = run.judge_for(settings, case.suite, is_live=contestant.is_live)
        self._repeats = run.judge_repeats(settings, case.suite)
        self.fingerprint = judge_fingerprint(case, self.endpoint, self._repeats)
        if isinstance(recording, Replay) and case.judge:
            self.fingerprint = digest("replayed", case.judge.model_dump(mode="json"))
        self.verdicts: list[Verdict] = []
        self.error: OpenClawError | None = None
        self._run, self._settings, self._test = run, settings, test
        self._case, self._contestant, self._evidence = case, contestant, evidence
        self._judge: ModelJudge | None = None

    @property
    def exchanges(self) -> list[dict[str, Any]]:
        return self._judge.exchanges if self._judge else []

    def describe(self) -> JudgeInfo:
        if self._judge:
            return JudgeInfo(model=self._judge.caller.endpoint.model, usage=self._judge.usage)
        return JudgeInfo(left_out=not (self.endpoint or self._contestant.is_replayed))

    def assess(self, rubric: Rubric, checks: Sequence[CheckResult] = ()) -> Verdict:
        try:
            verdict = self._verdict(rubric, checks)
            if not self._stands(verdict, rubric, checks):
                raise TrialError(_unseen_message(verdict))
        except OpenClawError as error:
            self.error = error
            raise
        self.verdicts.append(verdict)
        return verdict

    def judged_alike(
        self, rubric: Rubric, checks: Sequence[CheckResult], earlier: Iterable[StoredTrial]
    ) -> StoredTrial | None:
        """The first of these trials whose judge was sent the very request that ours would be."""
        judged = [
            (one, v) for one in earlier if one.record.grade for v in one.record.grade.verdicts
        ]
        if not (judged and self.endpoint):
            return None
        asked = self._request(rubric, self._evidence(), checks, self._limits(self.endpoint))
        request = self._request_digest(self.endpoint, rubric, asked)
        same = (
            one for one, v in judged if v.request == request and self._stands(v, rubric, checks)
        )
        return next(same, None)

    def _stands(self, verdict: Verdict, rubric: Rubric, checks: Sequence[CheckResult]) -> bool:
        """A trial that fails whatever the judge missed keeps its score.

        Otherwise an agent could turn a bad score into an error by leaving something unreadable.
        """
        if not verdict.unseen:
            return True
        best = self._case.rule.score(checks, at_best(verdict, rubric), self._evidence())
        return not best.passed and (bool(verdict.criteria) or best.score == 0)

    def _verdict(self, rubric: Rubric, checks: Sequence[CheckResult]) -> Verdict:
        if isinstance(self._recording, Replay):
            return self._recording.verdict(rubric, self._evidence())
        if not self.endpoint:
            raise NotRun("it needs a judge; name one with --openclaw-judge")
        evidence, limits = self._evidence(), self._limits(self.endpoint)
        asked = self._request(rubric, evidence, checks, limits)
        self._judge = self._judge or self._connect(self.endpoint)
        try:
            verdict = self._judge.judge(asked)
        except ImagesRefused:
            text_only = replace(limits, images=False)
            verdict = self._judge.judge(self._request(rubric, evidence, checks, text_only))
        if self._recording:
            self._recording.keep_verdict(rubric, evidence, verdict)
        request = self._request_digest(self.endpoint, rubric, asked)
        return verdict.model_copy(update={"request": request})

    def _limits(self, endpoint: Endpoint) -> JudgeLimits:
        catalog_entry = self._run.resolve(endpoint)[1]
        return JudgeLimits(catalog_entry.context_window, catalog_entry.images)

    def _request(
        self, rubric: Rubric, evidence: Evidence, checks: Sequence[CheckResult], limits: JudgeLimits
    ) -> JudgeRequest:
        names, outputs = self._model_names(evidence), self._case.outputs
        return judge_request_for(rubric, evidence, checks, outputs, names, limits, self._secrets())

    def _request_digest(self, endpoint: Endpoint, rubric: Rubric, asked: JudgeRequest) -> str:
        messages = map_strings(opening_messages(asked), without_boundary_code)
        scoring = rubric.model_dump(mode="json")
        return digest(_who(endpoint), messages, asked.schema, self._repeats, scoring)

    def _connect(self, endpoint: Endpoint) -> ModelJudge:
        run, settings = self._run, self._settings
        endpoint, catalog_entry = run.resolve(endpoint)
        caller = ProviderClient(endpoint, Account(run.ledger, self._test, "judge"), run.notify)
        return ModelJudge(caller, catalog_entry, self._repeats, stall_seconds(settings))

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


def _unseen_message(verdict: Verdict) -> str:
    lines = [f"- {text!r} needs {gap}" for text, gap in verdict.unseen.items()]
    return "\n".join(
        [
            "The verdict depends on evidence that the judge could not see, so there is no score:",
            *lines,
            "Use a check for this, or regrade with a judge that can take the evidence.",
        ]
    )
