"""The client's model: what is known of it, calling it through the relay's code, and its bill."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.client.address import DEFAULT_MODEL, DEFAULT_PROVIDER, Address
from pytest_openclaw.client.choices import Choices, Sampling
from pytest_openclaw.client.faults import BadInput, BudgetSpent, KeyRefused, ProviderError
from pytest_openclaw.client.profile import Profile, log
from pytest_openclaw.errors import InputError, TrialError
from pytest_openclaw.importing.config_file import block
from pytest_openclaw.relay.caller import Caller, Try
from pytest_openclaw.relay.catalog import Listing, look_up
from pytest_openclaw.relay.clock import Wait
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.faults import ProviderFault
from pytest_openclaw.relay.ledger import Account, Ledger, Line, RunStopped
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.relay.provider import Provider
from pytest_openclaw.relay.traffic import Limits, Traffic
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.relay.usage import Prices, Usage, dollars
from pytest_openclaw.run.contestants import DEFAULT_CONTEXT_WINDOW, DEFAULT_MAX_TOKENS
from pytest_openclaw.runtime.config import ModelTraits
from pytest_openclaw.secrets import Secrets

# Cerebras reports no costs. These are the figures that openclaw-adapter goes by.
_DEFAULT_PRICES = {(DEFAULT_PROVIDER, DEFAULT_MODEL): Prices(input=0.35, output=0.75)}


@dataclass
class Purse:
    budget: float | None
    usage: Usage


class Model:
    def __init__(self, address: Address, choices: Choices, profile: Profile, purse: Purse) -> None:
        """It blocks, to ask the provider's catalog."""
        self._choices, self._purse = choices, purse
        self.secrets = Secrets([address.read_key() or ""])
        try:
            listing = look_up(address)
        except InputError:  # Lists are often incomplete, and a request will name any real fault.
            listing = Listing(model=address.model, speaks_openrouter=address.is_at_openrouter)
        listed = profile.provider(address.provider).get("models")
        entries = map(block, listed if isinstance(listed, list) else [])
        entry = next((one for one in entries if one.get("id") == address.model), {})
        prices = choices.prices or _prices_in(entry) or listing.prices or _default_prices(address)
        is_unpriced = purse.budget is not None and not prices
        if is_unpriced and not (choices.has_default_budget and address.is_private()):
            raise BadInput(
                f"The budget cannot be kept, because {address.model} has no known prices. "
                'Give prices={"input": ..., "output": ...}, in dollars per million tokens, '
                'or budget="none" for no cap.'
            )
        self._address = address.replace(prices=prices)
        self.traits = _traits(listing, entry, choices)

    def traffic(self, sampling: Sampling, edit: Callable[[Json], Json] = dict) -> "Calls":
        """For one message. `edit` changes each request on its way to the provider."""
        tab = _Tab(self._purse)

        def notify(text: str) -> None:
            log.warning("%s", self.secrets.scrub(text))

        address = self._address.replace(params=sampling.as_params())
        caller = Caller(address, Account(tab, "", "agent"), notify)
        provider = Provider(caller, self._choices.timeout_s)
        return Calls(_Source(provider, tab, self.secrets, edit), self._choices.settings.max_calls)


class _Tab(Ledger):
    """One message's view of the purse. A refused key ends that message, and not the client."""

    def __init__(self, purse: Purse) -> None:
        super().__init__(Path(os.devnull))
        self._purse = purse

    def check_funds(self) -> None:
        budget, usage = self._purse.budget, self._purse.usage
        if budget is not None and (usage.cost or 0) >= budget:
            raise BudgetSpent(
                f"The budget of {dollars(budget)} is spent: {usage.cost_label}. A client takes "
                'another as budget=DOLLARS, or budget="none".'
            )

    def add(self, line: Line) -> None:
        self._purse.usage = Usage.total([self._purse.usage, line.usage])


@dataclass
class _Source:
    provider: Provider
    tab: _Tab
    secrets: Secrets
    edit: Callable[[Json], Json]
    rejection: str = ""

    async def answer(self, request: Json, wait: Wait, on_try: Callable[[Try], None]) -> Completion:
        self.rejection = ""
        try:
            return await self.provider.answer(self.edit(request), wait, on_try)
        except ProviderFault as fault:
            self.rejection = self.secrets.scrub(str(fault))
            raise
        except RunStopped:
            raise KeyRefused(self.tab.stop_reason) from None
        except TrialError as error:
            raise ProviderError(self.secrets.scrub(str(error))) from None


class Calls(Traffic):
    """The model calls of one message."""

    def __init__(self, source: _Source, most: int) -> None:
        # A message is seldom its conversation's first, where an overflow would be final. Counting
        # from 1 leaves OpenClaw its chance to shorten the conversation.
        limits = Limits(seconds=math.inf, calls=most + 1, dollars=math.inf)
        super().__init__(source, limits, Trajectory())
        self.requests, self.most, self._own = 1, most, source

    @property
    def rejection(self) -> str:
        """Why the model turned the latest request down, if it did."""
        return self._own.rejection


def _traits(listing: Listing, entry: Json, choices: Choices) -> ModelTraits:
    def count(key: str) -> int | None:
        return entry[key] if type(entry.get(key)) is int else None

    context = choices.context_window or count("contextWindow") or listing.context_window
    context = context or DEFAULT_CONTEXT_WINDOW
    most = count("maxTokens") or listing.max_tokens or DEFAULT_MAX_TOKENS
    reasons = entry.get("reasoning", listing.supports("reasoning"))
    # Many endpoints refuse to be told "none", so off is sent only to a model known to reason.
    is_silent = reasons is False or (choices.thinking_level == "off" and not reasons)
    return ModelTraits(
        id=listing.model,
        context_window=context,
        max_tokens=choices.sampling.max_tokens or min(most, context // 4),
        thinking=None if is_silent else choices.thinking_level,
        images="image" in (entry.get("input") or ()) or bool(listing.images),
        speaks_openrouter=listing.speaks_openrouter,
    )


def _prices_in(entry: Json) -> Prices | None:
    """Configs commonly say 0 for a price that nobody looked up."""
    cost: dict[str, Any] = block(entry, "cost")
    if not (cost.get("input") or cost.get("output")):
        return None
    return Prices(input=cost.get("input", 0), output=cost.get("output", 0))


def _default_prices(address: Address) -> Prices | None:
    return _DEFAULT_PRICES.get((address.provider, address.model)) if address.is_home else None
