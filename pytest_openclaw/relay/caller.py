"""Calling a provider: each try is cleared with the ledger, charged to it, and perhaps retried."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential_jitter,
)

from pytest_openclaw.errors import TransientError, TrialError
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.endpoint import Endpoint
from pytest_openclaw.relay.faults import ProviderFault
from pytest_openclaw.relay.ledger import Account, RunStopped
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.secrets import Secrets

MAX_TRIES = 6
MAX_WAIT_SECONDS = 300
CHARACTERS_PER_TOKEN = 4

_backoff = wait_exponential_jitter(max=30, jitter=0.5)


@dataclass(frozen=True)
class Try:
    completion: Completion
    usage: Usage
    seconds: float
    fault: str | None


@dataclass(frozen=True)
class Caller:
    endpoint: Endpoint
    account: Account
    notify: Callable[[str], None]

    async def call(
        self,
        fill: Callable[[Completion], Awaitable[None]],
        request_characters: int,
        on_try: Callable[[Try], None],
    ) -> Completion:
        """`fill` makes one request. Of its faults, only the model's own come out unchanged."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_worth_waiting_for),
            stop=stop_after_attempt(MAX_TRIES),
            wait=_wait,
            before_sleep=self._announce,
            reraise=True,
        )
        try:
            return await retrying(self._try, fill, request_characters, on_try)
        except ProviderFault as fault:
            raise self._verdict(fault) from None

    async def _try(
        self,
        fill: Callable[[Completion], Awaitable[None]],
        request_characters: int,
        on_try: Callable[[Try], None],
    ) -> Completion:
        self.account.ledger.check_funds()
        completion, began = Completion(), time.monotonic()
        problem: str | None = "cut off when the agent stopped"
        try:
            await fill(completion)
            problem = None
        except ProviderFault as fault:
            problem = str(fault)
            raise
        finally:
            usage = Usage(calls=1)
            if completion.may_be_billed:
                guess = (
                    request_characters // CHARACTERS_PER_TOKEN,
                    completion.output_characters // CHARACTERS_PER_TOKEN,
                )
                usage = Usage.of_call(completion.usage, self.endpoint.prices, guess)
            on_try(Try(completion, usage, time.monotonic() - began, problem))
            self.account.charge(usage)
        return completion

    def _announce(self, state: RetryCallState) -> None:
        self.notify(
            f"{self.endpoint.model}: {_fault_of(state)}; try {state.attempt_number + 1} of "
            f"{MAX_TRIES} in {state.upcoming_sleep:.0f} s"
        )

    def _verdict(self, fault: ProviderFault) -> Exception:
        said = f"{self.endpoint.model} at {self.endpoint.base_url}: {fault}"
        if fault.kind == "key":
            # Some providers repeat the key in their refusal, and the ledger is a stored file.
            cause = Secrets([self.endpoint.read_key() or ""]).scrub(str(fault))
            self.account.ledger.stop(self.endpoint.explain_refusal(cause))
            return RunStopped("the run was stopped")
        if _is_worth_waiting_for(fault):
            error = TransientError(f"{said} (the last of {MAX_TRIES} tries)")
            error.retry_after = fault.retry_after or 0
            return error
        if fault.kind == "passing":
            return TrialError(f"{said} (it asks for a wait of {fault.retry_after:,.0f} s)")
        return TrialError(said) if fault.kind == "lasting" else fault


def _is_worth_waiting_for(error: BaseException) -> bool:
    return (
        isinstance(error, ProviderFault)
        and error.kind == "passing"
        and (error.retry_after or 0) <= MAX_WAIT_SECONDS
    )


def _fault_of(state: RetryCallState) -> ProviderFault:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, ProviderFault)
    return fault


def _wait(state: RetryCallState) -> float:
    asked = _fault_of(state).retry_after
    return _backoff(state) if asked is None else asked
