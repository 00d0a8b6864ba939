"""A conversation in which the caller owns tools: it gets their calls, and gives their results."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.relay.completion import RawToolCall
from pytest_openclaw.relay.go_between import GoBetween, Ticket, as_echoed
from pytest_openclaw.relay.offer import Json, Offer
from pytest_openclaw.relay.traffic import Traffic
from pytest_openclaw.runtime.driver import Driver, DriverKind, Outcome
from pytest_openclaw.runtime.gateway import Gateway
from pytest_openclaw.runtime.history import as_message, read_history, say_the_same
from pytest_openclaw.sandbox.release import release_of

_FIRST_ABLE = "2026.6.11"


def why_no_caller_tools(version: str, driver: DriverKind) -> str | None:
    if driver != "gateway":
        return "only OpenClaw's gateway takes a caller's tools, and the driver is cli"
    if release_of(version) < release_of(_FIRST_ABLE):
        return f"OpenClaw {version} cannot take a caller's tools, as {_FIRST_ABLE} and later do"
    return None


def without_own_tools(fragment: Mapping[str, Any]) -> dict[str, Any]:
    """An agent's config, with every tool of OpenClaw's switched off."""
    return {**fragment, "tools": {"deny": ["*"]}}


class Conversation:
    def __init__(self) -> None:
        self.history: list[Json] = []
        """All that was said, less system messages, up to the latest answer."""
        self._session = ""
        self._between = GoBetween()
        self._waiting: list[Ticket] = []
        self._in_step_with: Driver | None = None
        """The OpenClaw that knows all of `history`."""

    async def ask(
        self, driver: Driver, traffic: Traffic, history: Iterable[Any], tools: Iterable[Any],
        *, tool_choice: Any = None,
    ) -> Outcome:  # fmt: skip
        """Go on until the model replies or calls a caller's tool. `history` is given whole."""
        kind: DriverKind = "gateway" if isinstance(driver, Gateway) else "cli"
        if reason := why_no_caller_tools(driver.version, kind):
            raise InputError(f"{reason[0].upper()}{reason[1:]}.")
        assert isinstance(driver, Gateway)
        offer, (instructions, said) = Offer(tools), read_history(history)
        choice = offer.choice_for_model(tool_choice)
        if driver is not self._in_step_with or not self.continues(said):
            self._begin_after(said[:-1] if said[-1]["role"] == "user" else said, offer)
        between = traffic.go_between = self._between
        system = {"role": "system", "content": "\n\n".join([*instructions, between.mark])}
        request = {"messages": [system, self._news(said)]}
        if for_openclaw := between.begin(offer, choice):
            request["tools"] = for_openclaw
        self._in_step_with = None  # Should this be cut short, nobody knows what OpenClaw has.
        outcome = self._opened(await driver.complete(self._session, request))
        answer = [as_message(outcome)] if outcome.calls or outcome.reply.strip() else []
        self._in_step_with, self.history = driver, [*said, *answer]
        return outcome

    def continues(self, said: list[Json]) -> bool:
        """Whether this, from `read_history`, is the conversation with the next thing said."""
        known = len(self.history)
        if not (known and say_the_same(said[:known], self.history)):
            return False
        new, results = [message["role"] for message in said[known:]], ["tool"] * len(self._waiting)
        return bool(new) and new in (results, [*results, "user"])

    def _begin_after(self, earlier: list[Json], offer: Offer) -> None:
        self._session = f"agent:main:{uuid.uuid4().hex[:12]}"
        self._between = GoBetween(earlier=[_for_model(message, offer) for message in earlier])
        self.history, self._waiting = earlier, []

    def _news(self, said: list[Json]) -> Json:
        """The one message that OpenClaw gets."""
        results = list(zip(self._waiting, said[len(self.history) :], strict=False))
        for ticket, message in results:
            ticket.result = message["content"]
        if said[-1]["role"] == "user":
            return said[-1]
        # The model never sees this one, but OpenClaw summarises a long conversation from it.
        lines = [f"{ticket.tool.shown} returned: {ticket.result}" for ticket, _ in results]
        return {"role": "user", "content": "\n".join([self._between.mark, *lines])}

    def _opened(self, outcome: Outcome) -> Outcome:
        between = self._between
        numbers = [between.ticket_of(call.name, call.arguments) for call in outcome.calls]
        tickets = {number: between.tickets[number] for number in numbers if number is not None}
        self._waiting = [tickets[number] for number in sorted(tickets)]
        calls = tuple(
            RawToolCall(f"call_{uuid.uuid4().hex[:12]}", ticket.tool.name, ticket.arguments or "{}")
            for ticket in self._waiting
        )
        # The endpoint joins all that the model said on the way, and our pause.
        last = between.last_text.strip()
        is_last = calls or (last and outcome.reply.endswith(last))
        return replace(outcome, reply=last if is_last else outcome.reply, calls=calls)


def _for_model(message: Json, offer: Offer) -> Json:
    def shown(function: Json) -> Json:
        return as_echoed(offer.shown(function["name"]), function["arguments"])

    calls = [
        {**call, "function": shown(call["function"])} for call in message.get("tool_calls", [])
    ]
    return {**message, "tool_calls": calls} if calls else message
