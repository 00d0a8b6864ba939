"""Executing a trial: its steps are run on an agent, in as many attempts as faults call for."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pytest_openclaw.cases.extension import Message, Step, StepContext
from pytest_openclaw.cases.reference import ReferencePlayer
from pytest_openclaw.core.errors import (
    InputError,
    OpenClawError,
    TransientError,
    TrialError,
    Unproved,
)
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.record import AttemptInfo, Fingerprints, Record, ServedBy
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import first_few, one_line
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Tree, read_folder, write_folder
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.documents import masked_documents
from pytest_openclaw.grading.judge import ModelJudge
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion
from pytest_openclaw.network.ledger import Account
from pytest_openclaw.network.live_model import LiveModel
from pytest_openclaw.network.outside import Responder
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult, ProviderClient
from pytest_openclaw.network.relay import AttemptContext, ModelSource
from pytest_openclaw.network.responders import ForwardingResponder, MockResponder
from pytest_openclaw.openclaw.attachments import AttachmentPaths
from pytest_openclaw.openclaw.instance import InstanceSpec, not_empty
from pytest_openclaw.run.attempt import Attempt
from pytest_openclaw.run.history import StoredTrial, stored_trials
from pytest_openclaw.run.identity import fingerprints_of
from pytest_openclaw.run.manual import ManualModel, ManualTrial
from pytest_openclaw.run.persona import ModelPersona
from pytest_openclaw.run.replay import Recorder, Replay
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import REFERENCE, stall_seconds
from pytest_openclaw.run.spec import PlannedTrial, TrialSpec
from pytest_openclaw.run.user import SimulatedUser


@dataclass
class Execution:
    """What a trial's attempts left. It is all that grading needs, whether new or stored."""

    attempts: list[Evidence]
    error: OpenClawError | None
    """The fault that ended the last attempt."""
    code: CodeRunner
    """Runs checks' code in a sandbox like the agent's."""
    stored: StoredTrial | None = None
    """Where it was read from, in a resume or a regrade."""
    broken_guards: tuple[int, list[CheckResult]] | None = None
    """What `guard_broken_before_a_fault` has found, since a guard may run code."""

    @property
    def evidence(self) -> Evidence:
        return self.attempts[-1]

    @property
    def given_up(self) -> list[Evidence]:
        """Of the attempts that met a fault."""
        return self.attempts if self.error else self.attempts[:-1]


class TrialRunner:
    """Runs one trial's steps. After a transient fault, it takes them again from the seed."""

    def __init__(self, run: Run, planned: PlannedTrial, spec: TrialSpec, workspace: Path) -> None:
        self._run, self._planned = run, planned
        self.workspace = workspace
        """Holds the seed. For a hand-written test it is then kept in step with the sandbox."""
        self.replay: Replay | None = None
        self.recorder: Recorder | None = None
        if folder := run.options.run.replay:
            self.replay = Replay(planned, spec, folder, self.secrets)
        elif (folder := run.options.run.record) and spec.contestant.chooses_its_moves:
            self.recorder = Recorder(run, planned, spec, folder, self.secrets)
        self.spec = self.replay.spec if self.replay else spec
        self.code = spec.code
        self.attempts: list[Attempt] = []
        self._manual = ManualTrial(lambda: run.seat)
        self.error: OpenClawError | None = None
        self._steps: list[Step] = []
        self._steps_done = 0
        self._is_finished = False
        self._mirrored: Tree = {}
        self._host_tokens: list[str] = []
        """The cookies and tokens that hosts have handed out."""

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return fingerprints_of(self.spec, self._seed, self._planned.test, self._run.options.root)

    def secrets(self) -> Secrets:
        tokens = [token for attempt in self.attempts for token in attempt.tokens]
        return self._run.secrets_for(self.spec.outside).including(*tokens, *self._host_tokens)

    def run_case(self) -> None:
        """Run the steps of a case file. A fault ends them, and is kept in `error`."""
        suite, has_failed = self.spec.case.suite, False
        with suppress(OpenClawError):
            for step in self.spec.steps:
                if not (has_failed and step.is_numbered):
                    self.run_step(step)
                turns = self.attempts[-1].trajectory.turns
                if suite and suite.ends_at_a_failed_turn and turns:
                    has_failed = bool(turns[-1].problem or turns[-1].stopped)

    def run_step(self, step: Step) -> None:
        if self.error:
            raise self.error
        if self._is_finished:
            raise InputError("The trial has been recorded, so its agent is gone.")
        is_first = _is_the_users(step) and not any(map(_is_the_users, self._steps))
        if isinstance(step, Message) and is_first and (context := self.spec.case.context):
            step = replace(step, prompt=f"{context.strip()}\n\n{step.prompt}")
        self._steps.append(step)
        try:
            while True:
                try:
                    return self._catch_up()
                except OpenClawError as error:
                    self._retry_or_raise(error)
        except OpenClawError as error:
            self.error = error
            raise

    def evidence_so_far(self) -> Evidence:
        if not self.attempts:
            raise InputError("There is nothing to judge yet: send the agent a message first.")
        attempt = self.attempts[-1]
        evidence = attempt.evidence or attempt.evidence_with(wait_for(attempt.snapshot()))
        return masked(evidence, self.secrets())

    def give_up(self, error: OpenClawError) -> None:
        self.error = self.error or error
        self._end_attempt(error)

    def finish(self, record: Record, *, is_whole: bool = True) -> Execution | None:
        """Stop the agent and fill in the record. None if no attempt was made.

        A hand-written test that failed may not have sent all that it meant to, so is not whole.
        """
        self._is_finished = True
        if not self.attempts:
            return None
        last = self.attempts[-1]
        self._end_attempt(None)
        self._manual.close()
        self.error = self.error or last.error
        record.attempts = [_describe(attempt) for attempt in self.attempts]
        record.environment = self.spec.describe_environment(last.version)
        record.fingerprints = self.fingerprints.model_copy()
        record.stopped = next(
            (turn.stopped for turn in last.trajectory.turns if turn.stopped), None
        )
        record.notes = list(self._notes(last))
        record.persona = self._persona.describe() if self._persona else None
        secrets = self.secrets()
        left = [masked(one.evidence, secrets) for one in self.attempts if one.evidence]
        if not left:  # The process was interrupted while the attempt was ending.
            return None
        if self.replay:
            self._finish_replay(self.replay, record, is_whole=is_whole)
            left[-1] = self.replay.at_the_recorded_time(left[-1])
        return Execution(left, self.error, self.code)

    @cached_property
    def _seed(self) -> Tree:
        """Read at the first message, so that a test can add files until then."""
        return read_folder(self.workspace)

    @property
    def _account(self) -> Account:
        return Account(self._run.ledger, self._planned.test, "agent", self.spec.contestant.label)

    def _catch_up(self) -> None:
        """Run the steps that the present attempt has not run, in a new attempt if it has ended."""
        is_mirrored = self.spec.case.is_hand_written
        if not self.attempts or self.attempts[-1].evidence:
            self._start_attempt()
        elif is_mirrored and not self.attempts[-1].crashed:
            edited = read_folder(self.workspace, is_limited=False)
            wait_for(self.attempts[-1].edit_workspace(self._mirrored, edited))
        for step in self._steps[self._steps_done :]:
            wait_for(self.attempts[-1].run_step(step))
            self._steps_done += 1
        if is_mirrored:
            self._mirror(self.attempts[-1])

    def _start_attempt(self) -> None:
        run, spec = self._run, self.spec
        assert self.fingerprints  # Taken now, since files may be edited while the agent runs.
        successor = None
        if spec.contestant.is_live:
            if not self.attempts:
                self._account.check_funds()
            successor = _next_instance(run, self._planned, spec)
        elif self.replay:
            self.replay.check_inputs(self._seed)
        previous = self.attempts[-1] if self.attempts else None
        attempt = Attempt(
            run, spec, not_empty(self._seed), self._model, successor, previous, self._user
        )
        self.attempts.append(attempt)
        self._steps_done = 0
        attempt.outside.responders += self._responders(attempt)
        wait_for(attempt.start())
        spec.outside.refuse_hosts_of(attempt.lease.running.channel)

    def _responders(self, attempt: Attempt) -> list[Responder]:
        outside, tokens = self.spec.outside, self._host_tokens
        forwarder = ForwardingResponder(
            attempt.outside, outside.key_hosts, outside.keys, outside.checked, tokens
        )
        recording = self.replay.responder(tokens) if self.replay else None
        if self.recorder:
            recording = self.recorder.responder(attempt, forwarder, tokens)
        # A recording leaves only forbidden hosts to the forwarder, which a guard may have to see.
        return [MockResponder(outside.mocks, self.spec.env), *filter(None, [recording]), forwarder]

    def _model(self, context: AttemptContext) -> ModelSource:
        run, spec = self._run, self.spec
        attached = AttachmentPaths(context.places)
        source: ModelSource
        if self.replay:
            source = self.replay.source(context)
        elif spec.contestant.is_live:
            client = ProviderClient(spec.contestant, self._account, run.notify)
            source = LiveModel(client, stall_seconds(spec.settings), _models_named(spec))
        elif spec.contestant.is_manual:
            source = ManualModel(
                self._manual,
                len(self.attempts) + 1,
                context.wall_clock,
                lambda: self.attempts[-1].lease.running.sandbox,
            )
        else:
            moves = spec.case.moves if spec.contestant.model == REFERENCE else ()
            source = ReferencePlayer(
                moves, lambda text: context.fill_in(attached.fill_in(text)), context.trajectory
            )

        def check_prompt(request: ModelRequest) -> None:
            attached.note(request)
            if self.replay:
                self.replay.check_requests()
            try:
                for extension in spec.case.extensions:
                    extension.check_prompt(context.trajectory.system_prompt, spec.config)
            except Unproved as error:
                # Every later trial of this arm would go the same way, and the others be wasted.
                run.ledger.stop(str(error))
                raise

        return _CheckedSource(source, check_prompt)

    def _user(self, context: StepContext) -> SimulatedUser | None:
        rules, persona = self.spec.case.user, self._persona
        if self.replay:
            return self.replay.user(context)
        if rules.persona and not persona:
            context.notes.append("No model played the persona. --openclaw-judge names one.")
        return SimulatedUser(rules, persona, context)

    @cached_property
    def _persona(self) -> ModelPersona | None:
        run, spec = self._run, self.spec
        if not (spec.persona and spec.case.user.persona):
            return None
        endpoint, catalog_entry = run.resolve(spec.persona)
        account = Account(run.ledger, self._planned.test, "persona")
        client = ProviderClient(endpoint, account, run.notify)
        model = ModelJudge(client, catalog_entry, 1, stall_seconds(spec.settings))
        return ModelPersona(spec.case.user.persona, model, self.secrets)

    def _mirror(self, attempt: Attempt) -> None:
        try:
            write_folder(self.workspace, wait_for(attempt.snapshot()))
        except OSError as error:
            raise TrialError(f"Cannot copy the workspace to {self.workspace}: {error}") from None
        except TransientError:
            if not attempt.crashed:
                raise
            write_folder(self.workspace, {})
        self._mirrored = read_folder(self.workspace, is_limited=False)

    def _end_attempt(self, error: OpenClawError | None) -> None:
        if self.attempts and not (attempt := self.attempts[-1]).evidence:
            attempt.error = error
            wait_for(attempt.finish())

    def _retry_or_raise(self, error: OpenClawError) -> None:
        self._end_attempt(error)
        spec = self.spec
        # A test that has acted on a reply cannot be given another in its place.
        has_acted = spec.case.is_hand_written and sum(one.is_numbered for one in self._steps) > 1
        is_due = 0 < len(self.attempts) <= spec.settings.retries and not has_acted
        if not (isinstance(error, TransientError) and is_due):
            raise error
        trial = f"{spec.case.id} ({spec.contestant.label})"
        self._run.notify(f"{trial}: {one_line(str(error))}; starting the trial again")
        for _ in range(math.ceil(error.retry_after)):
            self._run.ledger.check_running()
            time.sleep(1)

    def _finish_replay(self, replay: Replay, record: Record, *, is_whole: bool) -> None:
        record.changed_since_recording = replay.changes(record)
        for warning in replay.warnings():
            record.notes.append(warning)
            self._run.warn_once(warning)
        try:
            if is_whole and not self.error:
                replay.finish()
        except OpenClawError as error:
            self.give_up(error)

    def _notes(self, attempt: Attempt) -> Iterator[str]:
        spec = self.spec
        if spec.contestant.chooses_its_moves and not spec.backend.is_confined:
            yield "Unconfined: the agent could read this machine, checks and keys too."
        is_restricted = spec.network.settings not in ((True,), ("direct",))
        is_porous = is_restricted and not spec.backend.can_cut_network
        if spec.contestant.chooses_its_moves and is_porous:
            yield "`network` held only for programs that use the proxy."
        if attempt.lease.ran_beside_a_start and attempt.traffic.limit_reached == "time":
            yield (
                "The next trial's OpenClaw was started while this one ran, which can slow the "
                "agent's commands. --openclaw-start-ahead=false prevents that."
            )
        yield from attempt.step_context.notes if attempt.step_context else ()
        if folders := [one_line(name) or "." for name in attempt.gaps.folders]:
            yield f"Some entries in {first_few(folders)} did not fit the workspace's archive."
        yield from self.recorder.notes(attempt) if self.recorder else ()
        for asked in dict.fromkeys(attempt.traffic.forbidden):
            yield f"A model call was not forwarded, since it asked for {asked}."
        if attempt.memory_kills:
            yield "A command of the agent was killed for filling the sandbox's memory."
        for number, turn in enumerate(attempt.trajectory.turns, start=1):
            if turn.problem:
                yield f"Of turn {number}, OpenClaw said: {one_line(turn.problem)}"


def _is_the_users(step: Step) -> bool:
    return isinstance(step, Message) and step.started_by == "message"


def masked(evidence: Evidence, secrets: Secrets) -> Evidence:
    """The evidence without secrets, also in the text of its documents."""
    clean = evidence.without(secrets)
    for files in (evidence.workspace, *(end.workspace for end in evidence.step_ends)):
        clean.probes.update(masked_documents(evidence.seed, files, secrets))
    return clean


def _models_named(spec: TrialSpec) -> list[str]:
    """Those of the contestant's provider that the agent's config names."""
    return re.findall(
        rf'"{spec.contestant.provider}/([^"]+)"', json.dumps(spec.config, default=str)
    )


def _describe(attempt: Attempt) -> AttemptInfo:
    trajectory = attempt.trajectory
    calls = [*trajectory.calls, *trajectory.side_calls]
    answered = [call for call in trajectory.calls if not call.fault]
    served = [
        ServedBy(model=c.model, provider=c.provider) for c in answered if c.model or c.provider
    ]
    return AttemptInfo(
        started_at=attempt.started_at,
        start_up_seconds=round(attempt.start_up_seconds, 3),
        agent_seconds=round(attempt.traffic.clock.seconds, 3),
        model_seconds=round(sum(call.seconds for call in answered), 3),
        usage=Usage.total(call.usage for call in calls if not call.fault),
        fault_usage=Usage.total(call.usage for call in calls if call.fault),
        served=list(dict.fromkeys(served)),
        error=str(attempt.error) if attempt.error else None,
    )


def _next_instance(run: Run, present: PlannedTrial, spec: TrialSpec) -> InstanceSpec | None:
    """A guess at the next trial's OpenClaw, to start while this trial waits for its model.

    A wrong guess costs only a start: a trial takes no instance that is not what it needs.
    """
    if not (spec.settings.start_ahead and (planned := run.next_up) and planned.contestant.is_live):
        return None
    if run.options.run.resume and any(stored_trials(run.earlier_runs, planned.slot)):
        return None
    try:
        if not planned.overridden - {"openclaw_judge", "openclaw_workspace"}:
            spec = run.default_spec(planned)
        elif (planned.contestant, planned.overridden) == (present.contestant, present.overridden):
            # Its fixtures have not run yet, but they are those that this trial had.
            spec = run.trial_spec(planned, spec.contestant, spec.agent, spec.settings, spec.config)
        else:
            return None
        instance = spec.instance_spec(planned.case.starting_workspace(spec.agent))
    except OpenClawError:  # It is for that trial to report.
        return None
    return instance if spec.isolation == "fresh" else None


@dataclass(frozen=True)
class _CheckedSource:
    """A model that is asked only after `check` has passed."""

    source: ModelSource
    check: Callable[[ModelRequest], None]

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        if not request.is_side:
            self.check(request)
        return await self.source.answer(request, wait, on_try)
