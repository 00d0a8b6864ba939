"""The manual contestant: each model call waits at a seat, and the trial's clocks wait with it."""

import asyncio
import base64
import hashlib
import mimetypes
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count

from pytest_openclaw.core.errors import OpenClawError
from pytest_openclaw.core.seat import (
    POLL_SECONDS,
    Seat,
    SeatAnswer,
    SeatCall,
    SeatMessage,
    SeatRequest,
    SeatTrial,
    read_json,
    write_json,
)
from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.core.usage import CHARACTERS_PER_TOKEN, Usage
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion, RawToolCall
from pytest_openclaw.network.protocols.base import (
    Json,
    ModelRequest,
    as_object,
    as_text,
    image_in,
    is_system,
    names_by_id,
    parts_of,
    reported_usage,
)
from pytest_openclaw.network.provider import CallResult
from pytest_openclaw.openclaw.proxying import set_time_waited
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.sandbox.wall_clock import WallClock

_TICK_SECONDS = 0.5


class ManualTrial:
    """A trial's place at the seat, which it keeps through all its attempts."""

    def __init__(self, seat: Callable[[], Seat]) -> None:
        self._seat = seat
        self._numbers = count(1)

    @cached_property
    def _trial(self) -> SeatTrial:
        return self._seat().new_trial()

    async def ask(self, request: ModelRequest, attempt: int) -> Completion:
        trial, number = self._trial, next(self._numbers)
        asked = SeatRequest(
            number=number,
            attempt=attempt,
            system=request.system,
            tools=[_described(tool) for tool in request.tools],
            messages=list(self._messages(request)),
        )
        write_json(trial.request_file(number), asked)
        try:
            answer: SeatAnswer | None
            while not (answer := read_json(trial.answer_file(number))):
                await asyncio.sleep(POLL_SECONDS)
        finally:
            trial.request_file(number).unlink(missing_ok=True)
        calls = [
            RawToolCall(f"call{number}x{place}", call["name"], as_text(call["arguments"]))
            for place, call in enumerate(answer["calls"])
        ]
        return Completion(text=answer["reply"], tool_calls=calls)

    def close(self) -> None:
        if "_trial" in vars(self):
            self._trial.close()

    def _messages(self, request: ModelRequest) -> Iterator[SeatMessage]:
        tools: dict[str, str] = {}
        for message in request.messages[is_system(request.messages[0]) :]:
            tools |= names_by_id(message)
            functions = [call["function"] for call in message.get("tool_calls") or ()]
            yield SeatMessage(
                role=message["role"],
                text="\n".join(map(self._text_of, parts_of(message.get("content")))),
                calls=[
                    SeatCall(name=one["name"], arguments=as_object(as_text(one["arguments"])))
                    for one in functions
                ],
                tool=tools.get(message.get("tool_call_id", "")),
            )

    def _text_of(self, part: Json) -> str:
        if part.get("type") == "image_url":
            with suppress(ValueError):
                kind, encoded = image_in(part)
                if data := base64.b64decode(encoded):
                    name = hashlib.sha256(data).hexdigest()[:12]
                    file = self._trial.folder / f"{name}{mimetypes.guess_extension(kind) or ''}"
                    file.write_bytes(data)
                    return f"[An image, saved as {file}]"
        return text_of([part])


def _described(tool: Json) -> Json:
    """Only Chat Completions has the description beside the name."""
    own = tool.get("native") or {}
    return {
        **tool["function"],
        **({"description": own["description"]} if "description" in own else {}),
    }


class ManualModel:
    """The model source of one attempt of a manual trial."""

    def __init__(
        self, trial: ManualTrial, attempt: int, clock: WallClock, sandbox: Callable[[], Sandbox]
    ) -> None:
        self._trial, self._attempt = trial, attempt
        self._clock, self._sandbox = clock, sandbox
        self._waiting = 0
        self._is_answered = asyncio.Event()
        self._waited = 0.0
        self._holding: asyncio.Task[None] | None = None

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        self._waiting += 1
        self._is_answered.clear()
        if not self._holding or self._holding.done():
            self._holding = asyncio.create_task(self._hold_time())
        try:
            completion = await self._trial.ask(request, self._attempt)
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._is_answered.set()
        completion.finish_reason = completion.usual_finish
        # OpenClaw goes by these counts to decide when to summarise a conversation.
        said = completion.output_characters // CHARACTERS_PER_TOKEN + 1
        completion.usage = reported_usage(request.estimate_tokens(), said)
        on_try(CallResult(completion, Usage(calls=1), 0, None))
        return completion

    async def _hold_time(self) -> None:
        """For as long as any request waits. Only its first moment passes, as for a quick model."""
        with suppress(OpenClawError):  # The attempt finds out by itself that its sandbox is gone.
            if not await self._still_waits():
                return
            async with self._clock.held() as turn_back:
                looked = time.monotonic()
                while await self._still_waits():
                    self._waited += time.monotonic() - looked
                    looked = time.monotonic()
                    await turn_back()
                    await set_time_waited(self._sandbox(), self._waited)

    async def _still_waits(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_answered.wait(), _TICK_SECONDS)
        return bool(self._waiting)
