"""A contestant at its provider: which of the agent's requests get the key, and at whose price."""

import asyncio
from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import first_few
from pytest_openclaw.network.catalog import prices_of
from pytest_openclaw.network.clock import AgentClock, ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult, ProviderClient, load, send
from pytest_openclaw.network.reasoning import ReasoningMemory

TRIVIAL_PROMPT = "Reply with the one word: ready."
_TRIVIAL_TOOL = {
    "type": "function",
    "function": {
        "name": "note",
        "description": "Keeps a note.",
        "parameters": {"type": "object", "properties": {"text": {"type": "string"}}},
    },
}


class LiveModel:
    """A model source that forwards the agent's requests to a real provider."""

    def __init__(
        self, caller: ProviderClient, stall_seconds: float, named: Container[str] = ()
    ) -> None:
        """`named` has the other models that the agent's config names, such as one for images."""
        self.endpoint = caller.endpoint
        self._caller = caller
        self._stall_seconds = stall_seconds
        self._named = named
        self._reasoning = ReasoningMemory()
        self._spelling: str | None = None
        """OpenClaw's for the contestant, which is that of the agent's first request."""

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        is_first = not (request.is_side or self._spelling)
        caller, refusals = await self._caller_for(request), []
        # OpenClaw's own choice, for a title or the like. The agent neither needs nor awaits it.
        is_optional = caller is not self._caller and request.model not in self._named
        if is_optional:
            wait.end()
            wait = AgentClock().await_model()
        is_compatible = self.endpoint.provider == "compatible"
        request = self._reasoning.restore(request) if is_compatible else request
        await load(request.protocol)

        async def fill(completion: Completion) -> None:
            wait.try_begins()
            try:
                await send(
                    caller.endpoint, request, completion, self._stall_seconds, wait.output_came
                )
            except ProviderFault as fault:
                wait.try_failed()
                refusals.append(fault.kind == "permanent")
                raise
            wait.output_came()

        try:
            completion = await caller.call(fill, request.estimate_tokens, on_try)
        except TrialError as error:
            if is_optional:
                raise ProviderFault("refusal", str(error)) from None
            # A later request may be the agent's own, with settings that it has made up.
            if is_first and any(refusals) and caller.account.contestant:
                await self._stop_if_always_refused(request, on_try)
            raise
        if is_compatible:
            self._reasoning.note(completion)
        return completion

    async def _caller_for(self, request: ModelRequest) -> ProviderClient:
        """The agent holds the relay's token, so it can send whatever OpenClaw can."""
        own, model = self.endpoint, request.model
        if extra := [
            one for one in request.protocol.unmetered(request.body) if one not in own.params
        ]:
            raise ProviderFault("forbidden", f"{first_few(extra)}, whose cost cannot be counted")
        if not request.is_side:
            self._spelling = self._spelling or model
        if model in (own.model, self._spelling):
            return self._caller
        if not request.is_side:
            raise ProviderFault("forbidden", f"{model} to take a turn, in place of {own.model}")
        if not (prices := await asyncio.to_thread(prices_of, own, model)):
            raise ProviderFault("forbidden", f"{model}, whose prices are not known")
        if model not in self._named and not (own.prices and prices.output <= own.prices.output):
            raise ProviderFault("forbidden", f"{model}, which costs more and is not in the config")
        other = own.replace(model=model, prices=prices, params={}, routing={})
        return replace(self._caller, endpoint=other)

    async def _stop_if_always_refused(
        self, refused: ModelRequest, on_try: Callable[[CallResult], None]
    ) -> None:
        """Ask again with nothing of the case. Providers word such refusals in too many ways."""
        caller, tools = self._caller, [_TRIVIAL_TOOL] if refused.tools else []
        request = refused.edited([{"role": "user", "content": TRIVIAL_PROMPT}], tools, "auto")

        def charge(made: CallResult) -> None:
            on_try(replace(made, fault=made.fault or "a test of whether every request is refused"))

        fill = partial(send, caller.endpoint, request, stall_seconds=self._stall_seconds)
        try:
            await caller.try_once(fill, request.estimate_tokens, charge)
        except ProviderFault as fault:
            if fault.kind == "permanent":
                cause = Secrets([caller.endpoint.read_key() or ""]).scrub(str(fault))
                caller.account.stop(f"its provider refuses every request ({cause})")
