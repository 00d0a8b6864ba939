"""Recording a live trial, and playing a recording as the model."""

import os
import shlex
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import takewhile, zip_longest
from operator import eq
from pathlib import Path

from pytest_openclaw.cases.extension import StepContext
from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import OpenClawError, TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Fingerprints, Record
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import counted, first_few, map_strings, one_line, printable
from pytest_openclaw.core.trajectory import ToolCall
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.grading.judge_request import Rubric
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault, RawToolCall
from pytest_openclaw.network.outside import Responder
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult
from pytest_openclaw.network.relay import AttemptContext, LimitReached
from pytest_openclaw.network.script import IDLE_REPLY
from pytest_openclaw.results.identity import differences, identity_from
from pytest_openclaw.results.store import read_model
from pytest_openclaw.run.attempt import Attempt
from pytest_openclaw.run.http_recording import (
    MAX_RECORDED_BYTES,
    RecordingResponder,
    ReplayingResponder,
)
from pytest_openclaw.run.identity import as_graded
from pytest_openclaw.run.persona import RecordedPersona
from pytest_openclaw.run.recording import (
    ENDED_AT,
    JOB,
    SIDE,
    WITHOUT_TOOLS,
    RecordedCall,
    RecordedMessage,
    RecordedStep,
    Recording,
    inputs_of,
    messages_of,
    prompt_sections,
    recorded_trials,
    recording_file,
    speaker_of,
    step_of,
    verdict_key,
    write_recording,
)
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import plain_label
from pytest_openclaw.run.spec import PlannedTrial, TrialSpec
from pytest_openclaw.run.user import SimulatedUser
from pytest_openclaw.run.volatile import (
    Period,
    Value,
    fill,
    has_moved,
    is_near,
    mask,
    rename,
    with_dates,
    with_placeholders,
    zones_named,
)

_CONTEXT_CHARACTERS = 100
_UUID_LENGTH = 36


class Diverged(OpenClawError):
    """The agent's tools no longer do what was recorded. This is the test's failure."""

    def __init__(self, subject: str, expected: str, found: str) -> None:
        super().__init__(f"{subject} differs from the recording:\n- {expected}\n+ {found}")
        finding = Finding(holds=False, expected=expected, found=found)
        check = CheckResult(name=f"{subject} differs from the recording", findings=[finding])
        self.grade = Grade(score=0, passed=False, checks=[check])


class RecordedModel:
    """Plays a recording as the model, for as long as the tools' results are as recorded."""

    def __init__(
        self,
        recording: Recording,
        context: AttemptContext,
        seed: Tree,
        masks: Sequence[str],
        scrub: Callable[[str], str],
        stale: Callable[[str], TrialError],
    ) -> None:
        self._recording, self._context, self._masks = recording, context, masks
        self._scrub, self._stale = scrub, stale
        self._steps: dict[str, deque[RecordedStep]] = defaultdict(deque)
        for step in recording.steps:
            self._steps[step.speaker].append(step)
        self._unchecked: list[tuple[int, RecordedCall, ToolCall]] = []
        self._calls_made = 0
        self._new_ids: dict[str, str] = {}
        self._new_dates: dict[str, str] = {}
        self._seed, self._started = seed, datetime.now(UTC)
        self._lag = timedelta()
        """The most by which the case's clock has differed from the recorded one."""

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        speaker = speaker_of(request, self._context.places)
        is_older_job = speaker.startswith(f"{JOB} ") and not self._steps[speaker]
        steps = self._steps[
            "agent" if is_older_job and not self._recording.clock_start else speaker
        ]
        clock = self._context.wall_clock
        if steps and (at := steps[0].at) and clock.start and not request.is_side:
            self._lag = max(self._lag, abs(clock.now().astimezone(UTC) - at))
            await clock.advance_to(at)
        self._compare_so_far()
        if request.is_side and not steps and self._context.trajectory.tools:
            steps = self._steps[WITHOUT_TOOLS]
        if request.is_side and not steps:  # They come or not, as timers have it.
            steps = deque([RecordedStep(text=IDLE_REPLY)])
        if not steps and self._recording.stopped not in (None, "context"):
            assert self._recording.stopped
            raise LimitReached(self._recording.stopped)
        if not steps:
            raise Diverged("The conversation", "its end", "OpenClaw calls the model again")
        if (step := steps.popleft()).rejected:
            raise ProviderFault(step.rejected, "as recorded")
        completion = self._completion(step)
        on_try(CallResult(completion, Usage(calls=1), 0, None))
        if request.is_side:
            return completion
        made = self._context.trajectory.calls[-1].tool_calls
        for recorded, call in zip(step.tool_calls, made, strict=True):
            self._calls_made += 1
            self._unchecked.append((self._calls_made, recorded, call))
        return completion

    def finish(self) -> None:
        """Raise unless all of the recording was played, and all its results were seen again."""
        self._compare_so_far()
        if missing := self._recording.messages[len(self._context.trajectory.turns) :]:
            raise self._other_turn(missing[0], None)
        if left := sum(len(own) for who, own in self._steps.items() if not who.startswith(SIDE)):
            raise Diverged("The conversation", f"{counted(left, 'more model call')}", "its end")
        for number, recorded, call in self._unchecked:
            if recorded.result is not None:
                raise Diverged(_name(number, call), "a result", "none")

    def is_as_recorded(self, recorded: str, now: str) -> bool:
        """Whether two texts differ only by what time and chance explain."""
        try:
            self._compare("", "", recorded, now)
        except Diverged:
            return False
        return True

    def verdict(self, key: str, values: list[Value]) -> Verdict | None:
        """The recorded one, if it holds for judged files with these dates and ids in them."""
        if (verdict := self._recording.verdicts.get(key)) is None:
            return None
        dates = {value.text for value in values if value.kind == "date"}
        if (recorded := self._recording.judged_values.get(key)) is not None:
            if self._first_change(recorded, values):
                return None
        elif not all(d in self._given or d in self._played or self._has_moved(d, d) for d in dates):
            return None  # The recording does not say which dates its judge saw.

        def renewed(date: str) -> str:
            is_kept = date in dates or date in self._played
            return self._new_dates.get(date) or (date if is_kept else "<date>")

        def quoted_anew(text: str) -> str:
            return with_dates(rename(text, self._new_ids), renewed)

        said = [one.model_dump(include={"quote", "reason"}) for one in verdict.criteria]
        criteria = [
            one.model_copy(update=map_strings(words, quoted_anew))
            for one, words in zip(verdict.criteria, said, strict=True)
        ]
        return verdict.model_copy(update={"criteria": criteria})

    def _completion(self, step: RecordedStep) -> Completion:
        def here(text: str) -> str:
            return fill(rename(text, self._new_ids), self._context.places)

        calls = [
            RawToolCall(f"call{number}", call.name, here(call.arguments), quirks=call.quirks)
            for number, call in enumerate(step.tool_calls, start=self._calls_made + 1)
        ]
        usage = dict(zip(("prompt_tokens", "completion_tokens"), step.tokens, strict=True))
        completion = Completion(text=here(step.text), tool_calls=calls, usage=usage)
        completion.finish_reason = step.finish_reason or completion.usual_finish
        return completion

    def _compare_so_far(self) -> None:
        places = self._context.places
        sent = messages_of(self._context, self._scrub)
        for new, old in zip_longest(sent, self._recording.messages[: len(sent)]):
            if not old or (new.text, new.new_conversation) != (old.text, old.new_conversation):
                raise self._other_turn(old, new)
        unchecked, self._unchecked = self._unchecked, []
        for number, recorded, call in unchecked:
            if call.result is None:
                self._unchecked.append((number, recorded, call))
            elif recorded.result is not None:
                now = self._scrub(with_placeholders(call.result, places))
                self._compare(_name(number, call), call.name, "\n".join(recorded.result), now)

    def _other_turn(
        self, old: RecordedMessage | None, new: RecordedMessage | None
    ) -> OpenClawError:
        """A job that runs or not is OpenClaw's doing, where a message is the case's."""
        if not any(one and one.is_scheduled for one in (old, new)):
            return self._stale("the prompt")
        expected, found = (one_line(one.text) if one else "no further turn" for one in (old, new))
        return Diverged("The order of turns", expected, found)

    def _compare(self, name: str, tool: str, recorded: str, now: str) -> None:
        before, old_values = mask(recorded, self._masks, tool)
        after, values = mask(now, self._masks, tool)
        pairs = zip_longest(before.split("\n"), after.split("\n"))
        for line, (old, new) in enumerate(pairs, start=1):
            if old != new:
                start = len(list(takewhile(bool, map(eq, old or "", new or ""))))
                raise Diverged(f"{name}, line {line},", _excerpt(old, start), _excerpt(new, start))
        if change := self._first_change([value.text for value in old_values], values):
            raise Diverged(name, *change)

    def _first_change(self, recorded: list[str], values: list[Value]) -> tuple[str, str] | None:
        """The first value that differs by more than time and chance explain, as it was and is."""
        if len(recorded) != len(values):
            return f"{len(recorded)} dates and ids", str(len(values))
        for old, (new, kind) in zip(recorded, values, strict=True):
            if old == new or kind == "measured":
                continue
            if kind == "fixed" or (kind == "id" and self._is_another_uuid(old, new)):
                return old, new
            if kind != "date":
                # Later calls may name what this result named, such as a tab or a process.
                self._new_ids |= {old: new} if old else {}
            elif self._has_moved(old, new):
                self._new_dates[old] = new
            elif self._recording.recorded:
                return old, new
            else:
                raise self._stale(f"a date, from {old} to {new}, and does not say when")
        return None

    def _is_another_uuid(self, old: str, new: str) -> bool:
        """One that the agent was given, or that had another counterpart before, is not random."""
        is_uuid = len(new) == _UUID_LENGTH
        return is_uuid and (new in self._given or self._new_ids.get(old, new) != new)

    def _has_moved(self, old: str, new: str) -> bool:
        if self._recording.clock_start:
            return is_near(old, new, self._lag)
        now = Period(self._started, self._context.wall_clock.now())
        return has_moved(old, new, self._recording.recorded, now, self._zones)

    @cached_property
    def _given(self) -> str:
        fetched = self._recording.http.exchanges if self._recording.http else []
        files = [entry.text or "" for entry in self._seed.values()]
        return "\n".join([*files, *(line for one in fetched for line in one.text)])

    @cached_property
    def _played(self) -> str:
        return self._recording.model_dump_json(include={"messages", "steps"})

    @cached_property
    def _zones(self) -> list[tzinfo]:
        """OpenClaw's prompt names the user's, and a script may name another."""
        return zones_named(
            f"{self._context.trajectory.system_prompt}\n{self._given}\n{self._played}"
        )


def _name(number: int, call: ToolCall) -> str:
    return f"The result of tool call {number} ({one_line(call.name, 60)})"


def _excerpt(line: str | None, around: int) -> str:
    if line is None:
        return "(no such line)"
    start, end = max(around - _CONTEXT_CHARACTERS, 0), around + _CONTEXT_CHARACTERS
    return printable(f"{'...' if start else ''}{line[start:end]}{'...' if end < len(line) else ''}")


def _too_large(request: str) -> str:
    return (
        f"The recording lacks the response to {one_line(request)}, since it keeps "
        f"{MAX_RECORDED_BYTES // 2**20} MB of responses at most. Mock that host under `http`, or "
        "install what is downloaded with `packages`, and record again."
    )


class Recorder:
    """Writes a live trial's recording."""

    def __init__(
        self,
        run: Run,
        planned: PlannedTrial,
        spec: TrialSpec,
        folder: Path,
        secrets: Callable[[], Secrets],
    ) -> None:
        self._secrets = secrets
        self._run, self._setup, self._trials = run, spec, planned.trials
        self._file = recording_file(folder, planned.slot)
        self._judged: list[tuple[Rubric, Evidence, Verdict]] = []
        self._http: dict[Attempt, RecordingResponder] = {}

    def responder(self, attempt: Attempt, source: Responder, tokens: list[str]) -> Responder:
        places = attempt.context.places
        self._http[attempt] = RecordingResponder(source, self._setup.network, places, tokens)
        return self._http[attempt]

    def notes(self, attempt: Attempt) -> Iterator[str]:
        for url in list(self._http[attempt].too_large.values())[:1]:
            self._run.warn_once(note := _too_large(url))
            yield note

    def keep_verdict(self, rubric: Rubric, evidence: Evidence, verdict: Verdict) -> None:
        self._judged.append((rubric, evidence, verdict))

    def save(self, attempt: Attempt, grade: Grade, prints: Fingerprints) -> None:
        spec, trajectory, places = self._setup, attempt.trajectory, attempt.context.places
        agent, secrets = Path(spec.contestant.agent), self._secrets()
        judged = [
            (*verdict_key(spec.case, rubric, evidence, places, version=2), verdict)
            for rubric, evidence, verdict in self._judged
        ]
        recording = Recording(
            format_version=1,
            label=plain_label(spec.contestant.label, spec.contestant.arm),
            model=spec.contestant.model,
            agent=os.path.relpath(agent, self._run.options.root)
            if agent.is_absolute()
            else str(agent),
            context_window=spec.model_settings.context_window,
            max_tokens=spec.model_settings.max_tokens,
            images=spec.model_settings.images,
            own_provider=None if spec.model_settings.is_compatible else spec.model_settings,
            openclaw_version=attempt.version,
            edition=spec.case.edition if spec.case.variant else None,
            environment=spec.describe_environment(attempt.version),
            fingerprints=as_graded(prints, spec.case, None),
            inputs=inputs_of(attempt.seed, spec.config, spec.case),
            prompt_sections=prompt_sections(trajectory.system_prompt, places),
            messages=messages_of(attempt.context, secrets.scrub),
            steps=[
                step_of(exchange, places, secrets.scrub) for exchange in attempt.traffic.exchanges
            ],
            persona_answers=attempt.user.persona_answers if attempt.user else [],
            http=self._http[attempt].recorded(secrets),
            stopped=next((turn.stopped for turn in trajectory.turns if turn.stopped), None),
            recorded=Period(attempt.started_at, datetime.now(UTC)),
            clock_start=spec.start_time,
            trials=self._trials,
            ended_at=attempt.evidence.probes.get(ENDED_AT) if attempt.evidence else None,
            score=grade.score if spec.contestant.arm else None,
            verdicts={key: verdict for key, _, verdict in judged},
            verdict_key_version=2,
            judged_values={key: [one.text for one in values] for key, values, _ in judged},
        )
        try:
            write_recording(self._file, secrets.scrub_model(recording))
        except OSError as error:
            self._run.ledger.stop(f"Cannot write the recording {self._file}: {error.strerror}.")


class Replay:
    """One trial's replay: its recorded model and verdicts, and what has changed since."""

    def __init__(
        self, planned: PlannedTrial, spec: TrialSpec, folder: Path, secrets: Callable[[], Secrets]
    ) -> None:
        self._secrets = secrets
        self._planned, self._folder = planned, folder
        self._file = recording_file(folder, planned.slot)
        if not (recording := read_model(self._file, Recording)):
            is_there = self._file.exists()
            state = "is damaged, or from a later version" if is_there else "does not exist"
            raise self._record_again(f"The recording {shown(self._file)} {state}.")
        if spec.case.variant and (edition := recording.edition) != spec.case.edition:
            problem = f"{shown(self._file)} was recorded on {describe_edition(edition)}."
            raise TrialError(f"{problem} {how_to_choose(edition)}")
        self._recording = recording
        # The context size decides where OpenClaw cuts long results and when it summarises.
        model_settings = recording.own_provider or replace(
            spec.model_settings,
            **recording.model_dump(include={"context_window", "max_tokens", "images"}),
        )
        # With another `now`, the case is replayed at that time, and its dates show what changed.
        start = None if spec.case.starts_at else recording.clock_start
        self.spec = replace(spec, model_settings=model_settings, recorded_start=start)
        self._playing: tuple[RecordedModel, AttemptContext] | None = None
        self._seed: Tree = {}
        self._http: ReplayingResponder | None = None
        self._reworded: list[str] = []
        self._changes: list[str] = []

    def check_inputs(self, seed: Tree) -> None:
        """An A/B verdict credits an arm's words with the moves, so those must be as recorded."""
        case, self._seed = self.spec.case, seed
        self._reworded = _changed(self._recording.inputs, inputs_of(seed, self.spec.config, case))
        under_test = case.extend_workspace({}) if self.spec.contestant.arm else {}
        if changed := [name for name in self._reworded if name in under_test]:
            raise self._stale(one_line(", ".join(changed)))

    def source(self, context: AttemptContext) -> RecordedModel:
        def scrub(text: str) -> str:
            return self._secrets().scrub(text)

        masks = self.spec.case.masks
        self._playing = (
            RecordedModel(self._recording, context, self._seed, masks, scrub, self._stale),
            context,
        )
        return self._playing[0]

    def user(self, context: StepContext) -> SimulatedUser | None:
        if (answers := self._recording.persona_answers) is None:
            return None
        rules = self.spec.case.user
        persona = RecordedPersona(answers, self._stale) if rules.persona else None
        return SimulatedUser(rules, persona, context)

    def responder(self, tokens: list[str]) -> Responder | None:
        """For the attempt that `source` was last called for. It adds its stand-ins to `tokens`."""
        assert self._playing
        player, context = self._playing
        if http := self._recording.http:
            self._http = ReplayingResponder(
                http, self.spec.network, context.places, self._secrets, player.is_as_recorded
            )
            tokens += self._http.tokens
        return self._http

    def check_requests(self) -> None:
        """Before the tools' results are compared, since a request is the cause of theirs."""
        if self._http and self._http.too_large:
            raise TrialError(_too_large(self._http.too_large))
        if self._http and self._http.unrecorded:
            nearest, asked = self._http.unrecorded
            expected = one_line(nearest, 1000) or "no further request"
            raise Diverged("A request to the outside", expected, one_line(asked, 1000))

    def finish(self) -> None:
        assert self._playing
        self.check_requests()
        self._playing[0].finish()
        if self._http and (left_out := self._http.left_out):
            raise Diverged("A request to the outside", one_line(left_out, 1000), "no such request")

    def at_the_recorded_time(self, evidence: Evidence) -> Evidence:
        if (moment := self._recording.ended_at) is None:
            return evidence
        return replace(evidence, probes={**evidence.probes, ENDED_AT: moment})

    def held_to_its_score(self, grade: Grade) -> Grade:
        """An A/B verdict excuses a trial that fails, unless the replay is what failed."""
        if grade.score >= (then := self._recording.score or 0):
            return grade
        fall = Diverged("The score", f"{then:.2f}", f"{grade.score:.2f}").grade.checks
        return grade.model_copy(update={"passed": False, "checks": [*grade.checks, *fall]})

    def verdict(self, rubric: Rubric, evidence: Evidence) -> Verdict:
        assert self._playing
        player, context = self._playing
        version = self._recording.verdict_key_version
        key, values = verdict_key(self.spec.case, rubric, evidence, context.places, version)
        verdict = player.verdict(key, values)
        if verdict is None:
            raise self._record_again(
                "The criteria, or what the agent left in files and services, are not what the "
                "recorded judge saw, so its verdict does not hold."
            )
        return verdict

    def changes(self, record: Record) -> list[str]:
        """Words for each part of the trial's identity that is not as recorded."""
        recording, where, prints = self._recording, record.environment, record.fingerprints
        assert where
        assert prints
        now = identity_from(where, as_graded(prints, self.spec.case, None))
        if recording.environment:
            then = identity_from(recording.environment, recording.fingerprints)
        else:
            then = now._replace(version=recording.openclaw_version)
        # A replay spends nothing, and shares its sandbox whatever the recorded trial did.
        found = differences(now, then._replace(dollars=now.dollars, isolation=now.isolation))
        if (reworded := self._reworded_so_far()) and not (found and recording.environment):
            found.append(f"a change to {reworded}")
        graded_by = recording.fingerprints and recording.fingerprints.release
        if recording.verdicts and graded_by != prints.release:
            found.append("a verdict from another release of pytest-openclaw")
        self._changes = found
        return found

    def warnings(self) -> Iterator[str]:
        if self._changes:
            yield f"The set-up is not as recorded: {'; '.join(self._changes)}."
        if reworded := self._reworded_so_far():
            yield (
                f"The model's moves were recorded before a change to {reworded}, so the replay "
                "cannot show what it would do now. Record it again to test that."
            )
        elif self._playing and (context := self._playing[1]).trajectory.system_prompt:
            now = prompt_sections(context.trajectory.system_prompt, context.places)
            if drifted := one_line(", ".join(_changed(self._recording.prompt_sections, now)), 200):
                yield (
                    "OpenClaw's own prompt is not as recorded on "
                    f"{self._recording.openclaw_version} (in {drifted}), so a live model might act "
                    "otherwise."
                )

    def _reworded_so_far(self) -> str:
        """What has changed of the words that the model is given, where no tool result shows it."""
        sent = messages_of(self._playing[1], str) if self._playing else []
        pairs = zip(self._recording.messages, sent, strict=False)
        later = [name for then, now in pairs for name in _changed(then.inputs, now.inputs)]
        return one_line(first_few(list(dict.fromkeys([*self._reworded, *later]))))

    def _stale(self, what: str) -> TrialError:
        return self._record_again(f"{shown(self._file)} was recorded before a change to {what}.")

    def _record_again(self, problem: str) -> TrialError:
        planned = self._planned
        words = ["pytest", shown(planned.case.path), "--model", planned.contestant.label]
        trials = max(planned.number, recorded_trials(self._file.parent))
        words += [f"--trials={trials}"] if trials > 1 else []
        words += [f"--agent={planned.contestant.agent}"] * (planned.contestant.agent != "basic")
        if planned.contestant.arm:
            return TrialError(
                f"{problem} To record the arms anew, run this command with --model, the model's "
                f"key, and --openclaw-record={shown(self._folder)} in place of --openclaw-replay."
            )
        command = shlex.join([*words, f"--openclaw-record={shown(self._folder)}"])
        return TrialError(f"{problem} To record it, with the model's key and options: {command}")


def _changed(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*then, *now} if then.get(name) != now.get(name))
