"""The agent's part of a trial: its attempts, and what the record says of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import OpenClawError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.record import AttemptInfo, Fingerprints, Record, ServedBy
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import first_few, one_line
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Tree, read_folder
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion
from pytest_openclaw.network.ledger import Account
from pytest_openclaw.network.provider import CallResult
from pytest_openclaw.network.relay import AttemptContext, ModelSource
from pytest_openclaw.openclaw.instance import InstanceSpec
from pytest_openclaw.run.attempt import Attempt, AttemptSpec
from pytest_openclaw.run.history import stored_trials
from pytest_openclaw.run.identity import fingerprints_of
from pytest_openclaw.run.replay import Recorder, Replay
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.session import Attempts
from pytest_openclaw.run.setup import PlannedTrial, TrialSpec


class Performance:
    def __init__(self, run: Run, planned: PlannedTrial, setup: TrialSpec, workspace: Path) -> None:
        self._run, self._planned, self._workspace = run, planned, workspace
        self.tape: Recorder | Replay | None = None
        if folder := run.options.run.replay:
            self.tape = Replay(planned, setup, folder, self.secrets)
            setup = self.tape.setup
        elif (folder := run.options.run.record) and setup.contestant.is_live:
            self.tape = Recorder(run, planned, setup, folder, self.secrets)
        self.setup = setup
        case = setup.case
        self.attempts = Attempts(
            self._gated_brief,
            run.pool,
            setup.settings.retries,
            lambda message: run.notify(f"{case.id} ({setup.contestant.label}): {message}"),
            context=case.context,
            mirror=workspace if case.is_hand_written else None,
        )

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return fingerprints_of(self.setup, self._seed, self._planned.test, self._run.options.root)

    def evidence_so_far(self) -> Evidence:
        return self.attempts.evidence_so_far().without(self.secrets())

    def finish(self, record: Record, *, is_whole: bool) -> list[Evidence]:
        """Stop the agent and fill in the record. Return what each attempt left.

        A hand-written test that failed may not have sent all that it meant to, so is not whole.
        """
        self.attempts.finish()
        if not (made := self.attempts.made):
            return []
        turns = made[-1].traffic.trajectory.turns
        record.attempts = [_describe(attempt) for attempt in made]
        record.environment = self.setup.describe_environment(made[-1].version)
        record.fingerprints = self.fingerprints.model_copy()
        record.stopped = next((turn.stopped for turn in turns if turn.stopped), None)
        record.notes = list(self._notes(made[-1]))
        if isinstance(self.tape, Replay):
            self._finish_replay(self.tape, record, is_whole=is_whole)
        secrets = self.secrets()
        return [attempt.evidence.without(secrets) for attempt in made if attempt.evidence]

    @cached_property
    def _seed(self) -> Tree:
        """Read at the first message, so that a test can add files until then."""
        return read_folder(self._workspace)

    def secrets(self) -> Secrets:
        tokens = [token for attempt in self.attempts.made for token in attempt.tokens]
        return self._run.secrets_for(self.setup.env).including(*tokens)

    def _gated_brief(self) -> AttemptSpec:
        brief = self._brief()
        return replace(brief, source=gated(brief.source, self.setup, self._run.ledger.stop))

    def _brief(self) -> AttemptSpec:
        assert self.fingerprints  # Taken now, since files may be edited while the agent runs.
        account = Account(self._run.ledger, self._planned.test, "agent")
        brief = self.setup.brief(self._seed, account, self._run.notify)
        if self.setup.contestant.is_live:
            account.ledger.check_funds()
            return replace(brief, successor=foresee(self._run, self._planned, self.setup))
        if not isinstance(self.tape, Replay):
            return brief
        self.tape.check_inputs(self._seed)
        return replace(brief, source=self.tape.source)

    def _finish_replay(self, replay: Replay, record: Record, *, is_whole: bool) -> None:
        record.changed_since_recording = replay.changes(record)
        for warning in replay.warnings():
            record.notes.append(warning)
            self._run.warn_once(warning)
        try:
            if is_whole and not self.attempts.error:
                replay.finish()
        except OpenClawError as error:
            self.attempts.give_up(error)

    def _notes(self, attempt: Attempt) -> Iterator[str]:
        setup = self.setup
        if setup.backend.kind == "local" and setup.contestant.is_live:
            network = "" if setup.case.network else " The network could not be turned off."
            yield f"Unconfined: the agent could read this machine, checks and keys too.{network}"
        if attempt.lease.ran_beside_a_start and attempt.traffic.limit_reached == "time":
            yield (
                "The next trial's OpenClaw was started while this one ran, which can slow the "
                "agent's commands. --openclaw-start-ahead=false prevents that."
            )
        yield from attempt.stage.notes if attempt.stage else ()
        if folders := [one_line(name) or "." for name in attempt.gaps.folders]:
            yield f"Some entries in {first_few(folders)} did not fit the workspace's archive."
        if attempt.memory_kills:
            yield "A command of the agent was killed for filling the sandbox's memory."
        for number, turn in enumerate(attempt.traffic.trajectory.turns, start=1):
            if turn.problem:
                yield f"Of turn {number}, OpenClaw said: {one_line(turn.problem)}"


def _describe(attempt: Attempt) -> AttemptInfo:
    calls = attempt.traffic.trajectory.calls
    answered = [call for call in calls if not call.fault]
    served = [
        ServedBy(model=c.model, provider=c.provider) for c in answered if c.model or c.provider
    ]
    return AttemptInfo(
        started_at=attempt.started_at,
        start_up_seconds=round(attempt.start_up_seconds, 3),
        agent_seconds=round(attempt.traffic.clock.seconds, 3),
        model_seconds=round(sum(call.seconds for call in answered), 3),
        usage=Usage.total(call.usage for call in answered),
        fault_usage=Usage.total(call.usage for call in calls if call.fault),
        served=list(dict.fromkeys(served)),
        error=str(attempt.error) if attempt.error else None,
    )


# Guessing the next trial's sandbox, so that it can start while this trial waits for its model.
#
# A wrong guess costs a start and nothing else: a trial takes only a sandbox that is what it needs.


def foresee(run: Run, present: PlannedTrial, setup: TrialSpec) -> InstanceSpec | None:
    if not (setup.settings.start_ahead and (planned := run.next_up) and planned.contestant.is_live):
        return None
    if run.options.run.resume and any(stored_trials(run.earlier_runs, planned.slot)):
        return None
    try:
        if not planned.overridden - {"openclaw_judge", "openclaw_workspace"}:
            setup = run.default_setup(planned)
        elif (planned.contestant, planned.overridden) == (present.contestant, present.overridden):
            # Its fixtures have not run yet, but they are those that this trial had.
            setup = run.setup(
                planned, setup.contestant, setup.agent, setup.settings, setup.fragment
            )
        else:
            return None
        blueprint = setup.blueprint(planned.case.starting_workspace(setup.agent))
    except OpenClawError:  # It is for that trial to report.
        return None
    return blueprint if setup.isolation == "fresh" else None


# Proving a trial's treatment from OpenClaw's first request, before the model is paid for it.


def gated(
    source: Callable[[AttemptContext], ModelSource],
    setup: TrialSpec,
    stop_run: Callable[[str], None],
) -> Callable[[AttemptContext], ModelSource]:
    if not (treatment := setup.case.treatment):
        return source

    def check(scene: AttemptContext) -> None:
        try:
            treatment.check_prompt(scene.trajectory.system_prompt, setup.fragment)
        except Unproved as error:
            # Every later trial of this arm would go the same way, and the others be wasted.
            stop_run(str(error))
            raise

    return lambda scene: _CheckedSource(source(scene), lambda: check(scene))


@dataclass(frozen=True)
class _CheckedSource:
    source: ModelSource
    check: Callable[[], None]

    async def answer(
        self, request: dict[str, Any], wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        self.check()
        return await self.source.answer(request, wait, on_try)
