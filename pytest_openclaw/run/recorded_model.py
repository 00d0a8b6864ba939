"""A recording played as the model, and the comparison of tools' results with the recorded ones."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import takewhile, zip_longest
from operator import eq

from pytest_openclaw.core.errors import OpenClawError, TrialError
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.text import counted, map_strings, one_line, printable
from pytest_openclaw.core.trajectory import ToolCall
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.grading.checks.tools import own_result
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault, RawToolCall
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult
from pytest_openclaw.network.relay import AttemptContext, LimitReached
from pytest_openclaw.network.script import IDLE_REPLY
from pytest_openclaw.run.other_version import (
    LOOK_UPS,
    WORKED,
    as_offered_here,
    in_common_terms,
    went_wrong,
)
from pytest_openclaw.run.recording import (
    JOB,
    SIDE,
    WITHOUT_TOOLS,
    RecordedCall,
    RecordedMessage,
    RecordedStep,
    Recording,
    messages_of,
    speaker_of,
)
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
from pytest_openclaw.sandbox.install import release_of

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
        version: str = "",
    ) -> None:
        then, now = release_of(recording.openclaw_version or version), release_of(version)
        self._is_other_version, self._is_newer = bool(version) and now != then, now > then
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
        if self._is_other_version:
            completion.tool_calls = [as_offered_here(one, request) for one in completion.tool_calls]
        on_try(CallResult(completion, Usage(calls=1), 0, None))
        if request.is_side:
            return completion
        made = self._context.trajectory.calls[-1].tool_calls
        for recorded, call in zip(step.tool_calls, made, strict=True):
            self._calls_made += 1
            if not (self._is_other_version and call.name in LOOK_UPS):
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
                compare = self._compare_across_versions if self._is_other_version else self._compare
                compare(_name(number, call), call.name, "\n".join(recorded.result), now)

    def _compare_across_versions(self, name: str, tool: str, recorded: str, now: str) -> None:
        if went_wrong(tool, now) and not went_wrong(tool, recorded):
            raise Diverged(name, WORKED, one_line(own_result(now)[0]))
        if self._is_newer:
            recorded, now = in_common_terms(tool, recorded, now)
        else:
            now, recorded = in_common_terms(tool, now, recorded)
        self._compare(name, tool, recorded, now)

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
                self._new_ids.pop(old, None)  # Each page numbers its elements anew.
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
