"""Tokens and dollars, with how well each cost is known."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from pytest_openclaw.core.schema import Schema

CostBasis = Literal["free", "billed", "estimated", "unknown"]
_LEAST_KNOWN_LAST: tuple[CostBasis, ...] = ("free", "billed", "estimated", "unknown")

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 2_500
"""Both are for estimates."""

_Price = Annotated[float, Field(ge=0)]


class Prices(Schema):
    """Dollars per million tokens."""

    filled_by_us = frozenset({"above"})

    input: _Price
    output: _Price
    cached_input: _Price | None = None
    cache_write: _Price | None = None
    above: dict[int, "Prices"] = Field(default_factory=dict)
    """The prices of a whole call whose input has more than so many tokens."""

    def of(self, input: int, output: int, cached: int = 0, written: int = 0) -> float:
        if passed := [size for size in self.above if input > size]:
            return self.above[max(passed)].of(input, output, cached, written)
        read_price = self.input if self.cached_input is None else self.cached_input
        write_price = self.input if self.cache_write is None else self.cache_write
        fresh = max(input - cached - written, 0)
        return (
            fresh * self.input + cached * read_price + written * write_price + output * self.output
        ) / 1e6


class Usage(BaseModel):
    """What some model calls used. Input includes cached tokens, and output includes reasoning."""

    model_config = ConfigDict(frozen=True)

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = 0.0
    """Dollars. With an unknown basis, this is only the known part, or None."""
    cost_basis: CostBasis = "free"

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> Self:
        parts = list(parts)
        basis = max((p.cost_basis for p in parts), key=_LEAST_KNOWN_LAST.index, default="free")
        cost = math.fsum(part.cost or 0 for part in parts)
        return cls(
            calls=sum(part.calls for part in parts),
            input_tokens=sum(part.input_tokens for part in parts),
            cached_tokens=sum(part.cached_tokens for part in parts),
            output_tokens=sum(part.output_tokens for part in parts),
            reasoning_tokens=sum(part.reasoning_tokens for part in parts),
            cost=None if basis == "unknown" and not cost else round(cost, 10),
            cost_basis=basis,
        )

    @classmethod
    def of_call(cls, reported: Any, prices: Prices | None, guess: tuple[int, int]) -> Self:
        """From a provider's `usage`. Without one, `guess` (input, output) prices the call."""
        input_tokens = _count(reported, "prompt_tokens")
        # Gemini's compatible endpoint has the thinking only in the total.
        beyond_input = _count(reported, "total_tokens") - input_tokens if input_tokens else 0
        output_tokens = max(_count(reported, "completion_tokens"), beyond_input)
        cached = _count(reported, "prompt_tokens_details", "cached_tokens")
        written = _count(reported, "prompt_tokens_details", "cache_write_tokens")
        cost = _amount(reported, "cost")
        basis: CostBasis = "billed"
        if cost is not None and reported.get("is_byok"):
            # With the user's own provider key, `cost` is only OpenRouter's fee.
            upstream = _amount(reported, "cost_details", "upstream_inference_cost")
            cost = None if upstream is None else cost + upstream
        if cost is None and prices:
            is_cut = not input_tokens or _amount(reported, "completion_tokens") is None
            output = max(output_tokens, guess[1] if is_cut else 0)
            counts = (input_tokens or guess[0], output, cached, written)
            cost, basis = prices.of(*counts), "estimated"
            # Anthropic charges twice the price of input for what it keeps for an hour.
            dearer = 2 * prices.input - (prices.cache_write or prices.input)
            cost += _count(reported, "cache_write_1h_tokens") * dearer / 1e6
        return cls(
            calls=1,
            input_tokens=input_tokens,
            cached_tokens=cached,
            output_tokens=output_tokens,
            reasoning_tokens=_count(reported, "completion_tokens_details", "reasoning_tokens"),
            cost=cost,
            cost_basis="unknown" if cost is None else basis,
        )

    @property
    def cost_label(self) -> str:
        if self.cost is None:
            return "unknown"
        if self.cost_basis == "unknown":
            return f"{dollars(self.cost)} + unknown"
        return "free" if self.cost_basis == "free" else f"{dollars(self.cost)} {self.cost_basis}"


def dollars(amount: float) -> str:
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}"


def _amount(data: Any, *keys: str) -> float | None:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return float(data) if type(data) in (int, float) and 0 <= data < 1e15 else None


def _count(data: Any, *keys: str) -> int:
    return int(_amount(data, *keys) or 0)
