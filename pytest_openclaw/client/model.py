"""The client's model: what is known of it, calling it through the relay's code, and its bill."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.client.errors import BadInput, BudgetSpent, KeyRefused, ProviderError
from pytest_openclaw.client.settings import (
    ClientSettings,
    InstallationCopy,
    ModelAddress,
    Sampling,
    log,
)
from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import block
from pytest_openclaw.core.trajectory import Limits, Trajectory
from pytest_openclaw.core.usage import Prices, Usage, dollars
from pytest_openclaw.network.catalog import MAKERS, CatalogEntry, look_up
from pytest_openclaw.network.client_tools import Json
from pytest_openclaw.network.clock import ModelWait
from pytest_openclaw.network.completion import Completion, ProviderFault, Rejected
from pytest_openclaw.network.endpoint import ProviderName
from pytest_openclaw.network.ledger import Account, Ledger, LedgerLine, RunStopped
from pytest_openclaw.network.live_model import LiveModel
from pytest_openclaw.network.protocols import PROTOCOLS
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.provider import CallResult, ProviderClient
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.run.settings import model_config_for

_Edit = Callable[[ModelRequest], ModelRequest]


@dataclass
class ClientBudget:
    """What a client may spend, in dollars, and what it has used."""

    cap: float | None
    usage: Usage


class ClientModel:
    """A client's model: its prices, what OpenClaw is told of it, and the way to call it."""

    def __init__(
        self,
        address: ModelAddress,
        options: ClientSettings,
        installation: InstallationCopy,
        budget: ClientBudget,
    ) -> None:
        """It blocks, to ask the provider's catalog."""
        self._options, self._budget = options, budget
        self.secrets = Secrets([address.read_key() or ""])
        try:
            catalog = look_up(address)
        except InputError:  # Lists are often incomplete, and a request will name any real fault.
            catalog = look_up(address.replace(catalog=False))
        listed = installation.provider(address.provider_name).get("models")
        entries = map(block, listed if isinstance(listed, list) else [])
        entry = next((one for one in entries if one.get("id") == address.model), {})
        prices = options.prices or _prices_in(entry) or catalog.prices or address.usual_prices()
        is_unpriced = budget.cap is not None and not prices
        if is_unpriced and not (options.has_default_budget and address.is_private()):
            raise BadInput(
                f"The budget cannot be kept, because {address.model} has no known prices. "
                'Give prices={"input": ..., "output": ...}, in dollars per million tokens, '
                'or budget="none" for no cap.'
            )
        has_size = options.context_window or entry.get("contextWindow")
        if catalog.hides_context and not has_size and options.transport != "direct":
            raise BadInput(
                f"{address.base_url} is Ollama, which cuts a long prompt there silently. "
                'Give provider="ollama", or the server\'s own size as context_window.'
            )
        self._address = address.replace(model=catalog.model, prices=prices)
        self.config = _model_config(address.provider, catalog, entry, options)

    def traffic(self, sampling: Sampling, edit: _Edit = copy) -> "MessageCalls":
        """For one message. `edit` changes each request on its way to the provider."""
        ledger = _MessageLedger(self._budget)

        def notify(text: str) -> None:
            log.warning("%s", self.secrets.scrub(text))

        address = self._address.replace(params=sampling.as_params(self._address.protocol))
        caller = ProviderClient(address, Account(ledger, "", "agent"), notify)
        provider = LiveModel(caller, self._options.timeout_s)
        return MessageCalls(
            _ClientSource(provider, ledger, self.secrets, edit), self._options.settings.max_calls
        )


class _MessageLedger(Ledger):
    """The ledger of one message. A refused key ends that message, and not the client."""

    def __init__(self, budget: ClientBudget) -> None:
        super().__init__(Path(os.devnull))
        self._budget = budget

    def check_funds(self) -> None:
        budget, usage = self._budget.cap, self._budget.usage
        if budget is not None and (usage.cost or 0) >= budget:
            raise BudgetSpent(
                f"The budget of {dollars(budget)} is spent: {usage.cost_label}. A client takes "
                'another as budget=DOLLARS, or budget="none".'
            )

    def add(self, line: LedgerLine) -> None:
        self._budget.usage = Usage.total([self._budget.usage, line.usage])


@dataclass
class _ClientSource:
    """A live model whose faults are raised as the client's exceptions."""

    provider: LiveModel
    ledger: _MessageLedger
    secrets: Secrets
    edit: _Edit
    rejection: str = ""

    async def answer(
        self, request: ModelRequest, wait: ModelWait, on_try: Callable[[CallResult], None]
    ) -> Completion:
        self.rejection = ""
        try:
            return await self.provider.answer(self.edit(request), wait, on_try)
        except ProviderFault as fault:
            self.rejection = self.secrets.scrub(str(fault))
            raise
        except RunStopped:
            raise KeyRefused(self.ledger.stop_reason) from None
        except TrialError as error:
            raise ProviderError(self.secrets.scrub(str(error))) from None


class MessageCalls(ModelTraffic):
    """The model calls of one message."""

    def __init__(self, source: _ClientSource, most: int) -> None:
        # A message is seldom its conversation's first, where an overflow would be final. Counting
        # from 1 leaves OpenClaw its chance to shorten the conversation.
        limits = Limits(seconds=math.inf, calls=most + 1, dollars=math.inf)
        super().__init__(source, limits, Trajectory())
        self.requests, self.most, self._own = 1, most, source

    def new_request(self, messages: list[Json]) -> ModelRequest:
        endpoint = self._own.provider.endpoint
        return PROTOCOLS[endpoint.protocol].new_request(endpoint.model, messages)

    @property
    def rejection(self) -> str:
        """Why the model turned the latest request down, if it did."""
        return self._own.rejection


def _model_config(
    provider: ProviderName, catalog: CatalogEntry, entry: Mapping[str, Any], options: ClientSettings
) -> ModelConfig:
    def count(key: str) -> int | None:
        return entry[key] if type(entry.get(key)) is int else None

    reasons = entry.get("reasoning", provider in MAKERS or catalog.supports("reasoning"))
    # Many endpoints refuse to be told "none", so off is sent only to a model known to reason.
    is_silent = reasons is False or (options.thinking_level == "off" and not reasons)
    return model_config_for(
        provider,
        catalog.model_copy(update={"max_tokens": count("maxTokens") or catalog.max_tokens}),
        context_window=options.context_window or count("contextWindow"),
        max_tokens=options.sampling.max_tokens,
        thinking=None if is_silent else options.thinking_level,
        images="image" in (entry.get("input") or ()) or None,
    )


def _prices_in(entry: Mapping[str, Any]) -> Prices | None:
    """Configs commonly say 0 for a price that nobody looked up."""
    cost = block(entry, "cost")
    if not (cost.get("input") or cost.get("output")):
        return None
    return Prices(input=cost.get("input", 0), output=cost.get("output", 0))


class RequestRouter(ModelTraffic):
    """Gives each of a gateway's model requests to the message that it is for.

    It takes the place of a trial's one `ModelTraffic` in the relay, and records nothing itself.
    """

    def __init__(self, new_traffic: Callable[[], ModelTraffic]) -> None:
        self._connected: set[ModelTraffic] = set()
        self._new_traffic = new_traffic
        self._ended: set[str] = set()

    @contextmanager
    def connect(self, traffic: ModelTraffic) -> Iterator[None]:
        self._connected.add(traffic)
        try:
            yield
        finally:
            self._connected.remove(traffic)
            if traffic.tool_bridge:
                self._ended.add(traffic.tool_bridge.mark)

    async def answer(self, request: ModelRequest) -> Completion:
        system = request.system
        for traffic in self._connected:
            if traffic.tool_bridge and traffic.tool_bridge.mark in system:
                return await traffic.answer(request)
        if not self._connected or any(mark in system for mark in self._ended):
            raise Rejected("Nobody is waiting for this answer.")
        # A sub-agent's or a summary's, which does not say whose it is. Only the client pays.
        unclaimed = self._new_traffic()
        try:
            return await unclaimed.answer(request)
        finally:
            await unclaimed.close(0)
