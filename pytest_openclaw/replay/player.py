"""Playing a recording as the model, for only as long as the agent's world is as recorded."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import takewhile, zip_longest
from operator import eq
from typing import Any

from pytest_openclaw.errors import OpenClawError, TrialError
from pytest_openclaw.grading.checks.base import Finding
from pytest_openclaw.grading.grade import CheckResult, Grade
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.relay.caller import Try
from pytest_openclaw.relay.clock import Wait
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.faults import ProviderFault
from pytest_openclaw.relay.traffic import LimitReached, Scene
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.replay.recording import (
    RecordedCall,
    Recording,
    Step,
    messages_of,
    speaker_of,
)
from pytest_openclaw.replay.volatile import (
    Period,
    Value,
    fill,
    has_moved,
    hollow,
    mask,
    rename,
    with_dates,
    zones_named,
)
from pytest_openclaw.text import counted, map_strings, one_line, printable
from pytest_openclaw.workspace.tree import Tree

_CONTEXT_CHARACTERS = 100
_UUID_LENGTH = 36


class Diverged(OpenClawError):
    """The agent's tools no longer do what was recorded. This is the test's failure."""

    def __init__(self, subject: str, expected: str, found: str) -> None:
        super().__init__(f"{subject} differs from the recording:\n- {expected}\n+ {found}")
        finding = Finding(holds=False, expected=expected, found=found)
        check = CheckResult(name=f"{subject} differs from the recording", findings=[finding])
        self.grade = Grade(score=0, passed=False, checks=[check])


class Player:
    def __init__(
        self,
        recording: Recording,
        scene: Scene,
        seed: Tree,
        masks: Sequence[str],
        scrub: Callable[[str], str],
        stale: Callable[[str], TrialError],
    ) -> None:
        self._recording, self._scene, self._masks = recording, scene, masks
        self._scrub, self._stale = scrub, stale
        self._steps: dict[str, deque[Step]] = defaultdict(deque)
        for step in recording.steps:
            self._steps[step.speaker].append(step)
        self._unchecked: list[tuple[int, RecordedCall, ToolCall]] = []
        self._calls_made = 0
        self._new_ids: dict[str, str] = {}
        self._new_dates: dict[str, str] = {}
        self._seed, self._started = seed, datetime.now(UTC)

    async def answer(
        self, request: dict[str, Any], wait: Wait, on_try: Callable[[Try], None]
    ) -> Completion:
        self._compare_so_far()
        steps = self._steps[speaker_of(request, self._scene.places)]
        if not steps and self._recording.stopped not in (None, "context"):
            assert self._recording.stopped
            raise LimitReached(self._recording.stopped)
        if not steps:
            raise Diverged("The conversation", "its end", "OpenClaw calls the model again")
        if (step := steps.popleft()).rejected:
            raise ProviderFault(step.rejected, "as recorded")
        completion = Completion()
        usage = dict(zip(("prompt_tokens", "completion_tokens"), step.tokens, strict=True))
        completion.add({"choices": [self._choice(step)], "usage": usage})
        on_try(Try(completion, Usage(calls=1), 0, None))
        made = self._scene.trajectory.calls[-1].tool_calls
        for recorded, call in zip(step.tool_calls, made, strict=True):
            self._calls_made += 1
            self._unchecked.append((self._calls_made, recorded, call))
        return completion

    def finish(self) -> None:
        """Raise unless all of the recording was played, and all its results were seen again."""
        self._compare_so_far()
        if len(self._scene.trajectory.turns) < len(self._recording.messages):
            raise self._stale("the prompt")
        if left := sum(map(len, self._steps.values())):
            raise Diverged("The conversation", f"{counted(left, 'more model call')}", "its end")
        for number, recorded, call in self._unchecked:
            if recorded.result is not None:
                raise Diverged(_name(number, call), "a result", "none")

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

    def _choice(self, step: Step) -> dict[str, Any]:
        def here(text: str) -> str:
            return fill(rename(text, self._new_ids), self._scene.places)

        calls = [
            {
                "id": f"call{number}",
                "type": "function",
                "function": {"name": call.name, "arguments": here(call.arguments)},
            }
            for number, call in enumerate(step.tool_calls, start=self._calls_made + 1)
        ]
        message = {"role": "assistant", "content": here(step.text), "tool_calls": calls or None}
        reason = step.finish_reason or ("tool_calls" if calls else "stop")
        return {"index": 0, "message": message, "finish_reason": reason}

    def _compare_so_far(self) -> None:
        places = self._scene.places
        sent = messages_of(self._scene, self._scrub)
        then = [(one.text, one.new_conversation) for one in self._recording.messages[: len(sent)]]
        if [(one.text, one.new_conversation) for one in sent] != then:
            raise self._stale("the prompt")
        unchecked, self._unchecked = self._unchecked, []
        for number, recorded, call in unchecked:
            if call.result is None:
                self._unchecked.append((number, recorded, call))
            elif recorded.result is not None:
                now = self._scrub(hollow(call.result, places))
                self._compare(_name(number, call), call.name, "\n".join(recorded.result), now)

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
        now = Period(self._started, datetime.now(UTC))
        return has_moved(old, new, self._recording.recorded, now, self._zones)

    @cached_property
    def _given(self) -> str:
        return "\n".join(entry.text or "" for entry in self._seed.values())

    @cached_property
    def _played(self) -> str:
        return self._recording.model_dump_json(include={"messages", "steps"})

    @cached_property
    def _zones(self) -> list[tzinfo]:
        """OpenClaw's prompt names the user's, and a script may name another."""
        return zones_named(f"{self._scene.trajectory.system_prompt}\n{self._given}\n{self._played}")


def _name(number: int, call: ToolCall) -> str:
    return f"The result of tool call {number} ({one_line(call.name, 60)})"


def _excerpt(line: str | None, around: int) -> str:
    if line is None:
        return "(no such line)"
    start, end = max(around - _CONTEXT_CHARACTERS, 0), around + _CONTEXT_CHARACTERS
    return printable(f"{'...' if start else ''}{line[start:end]}{'...' if end < len(line) else ''}")
