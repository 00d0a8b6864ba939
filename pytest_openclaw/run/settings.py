"""How trials are run, and who competes."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Fields, Items, located, read_native_document
from pytest_openclaw.core.schema import Count, Positive, Schema, Text, validate, without_nulls
from pytest_openclaw.core.seat import MANUAL
from pytest_openclaw.core.text import printable, quoted
from pytest_openclaw.network.catalog import MAKERS, CatalogEntry
from pytest_openclaw.network.endpoint import Endpoint, ProviderName
from pytest_openclaw.openclaw.config import ModelConfig

PINNED_VERSION = "2026.9.6"


def exact_version(version: str) -> str:
    if not re.fullmatch(r"\d{4}\.\d+\.\d+(-[\w.]+)?", version):
        raise ValueError(f"give an exact version such as {PINNED_VERSION}, not {version!r}.")
    return version


class Settings(Schema):
    """The sandbox, limits and judge that a trial runs with: the value of `openclaw_settings`."""

    sandbox: Text | None = None
    """A kind's name. None is Docker, and for scripts local when no engine answers."""
    version: Annotated[str, AfterValidator(exact_version)] = PINNED_VERSION
    driver: Literal["gateway", "cli"] = "gateway"
    image: Text | None = None
    memory: Annotated[int, Field(ge=256)] = 4096
    """Megabytes for a container."""
    isolation: Literal["fresh", "reuse"] | None = None
    """None is fresh for live models and reuse for scripts."""
    start_ahead: bool = True
    timeout: Positive = 600
    timeout_multiplier: Positive = 1
    max_calls: Count = 100
    trial_budget: Positive | None = None
    """None is $5, or what the case's suite says."""
    stall: Positive = 300
    retries: NonNegativeInt = 1
    judge: Endpoint | None = None
    """None is the default judge for live models, and no judging for scripts."""
    judge_repeats: Count = 1


def stall_seconds(settings: Settings) -> float:
    return settings.stall * settings.timeout_multiplier


REFERENCE, NOOP = "reference", "noop"
DEFAULT_AGENT = "basic"
DEFAULT_CONTEXT_WINDOW = 128_000
DEFAULT_MAX_TOKENS = 8_192
MOST_MAX_TOKENS = 32_768
"""OpenRouter holds credit for the whole limit of each call, and some models list a million."""
# Reasoning counts against the limit, and all of these take the larger one.
_REASONING_FAMILIES = re.compile(
    r"think|reason|deepseek-(r|v4)|kimi-k(2\.|3)|minimax-m|glm-[4-9]|qwen3|gpt-(oss|[5-9])|mimo"
    r"|gemini-(2\.5|[3-9])|claude-[a-z]+-[4-9]|grok-[4-9]",
    re.I,
)

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


def _fits_a_row(label: str) -> str:
    if not label.strip() or label != printable(label) or "\n" in label:
        raise ValueError(f"{quoted(label)} should be one line of visible text.")
    return label


class Contestant(Endpoint):
    """A model with its settings and agent, which gets one row on a board."""

    filled_by_us = frozenset({"is_replayed", "arm", "openclaw_version"})

    is_replayed: bool = False
    arm: str | None = None
    openclaw_version: str | None = None
    """Only in a run on several versions."""
    label: Annotated[Text, AfterValidator(_fits_a_row)] = ""
    agent: Text = DEFAULT_AGENT
    thinking: Thinking | None = None
    context_window: Annotated[int, Field(ge=1024)] | None = None
    max_tokens: Count | None = None
    images: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _label_is_the_model_unless_given(cls, data: Any) -> Any:
        model = data.get("model") if isinstance(data, dict) else None
        if model and isinstance(model, str) and not data.get("label"):
            labelled = copy(data)  # Keeps its line.
            labelled["label"] = model
            return labelled
        return data

    @model_validator(mode="after")
    def _is_not_mistaken_for_a_script(self) -> Self:
        if self.label in (REFERENCE, NOOP, MANUAL) and self.label != self.model:
            whose = "contestant" if self.label == MANUAL else "script"
            raise ValueError(f"the label {self.label} belongs to the built-in {whose}.")
        return self

    @property
    def is_live(self) -> bool:
        return not self.is_replayed and self.model not in (REFERENCE, NOOP, MANUAL)

    @property
    def is_manual(self) -> bool:
        return not self.is_replayed and self.model == MANUAL

    @property
    def chooses_its_moves(self) -> bool:
        """A model or whoever is at the seat: the agent may then do anything."""
        return self.is_live or self.is_manual

    def in_arm(self, arm: str) -> Self:
        """Under a label of its own, since that tells apart trials, folders and recordings."""
        return self.model_copy(update={"arm": arm, "label": f"{self.label} ({arm})"})

    def on_version(self, version: str) -> Self:
        label = f"{self.label}@{version}"
        return self.model_copy(update={"openclaw_version": version, "label": label})

    def model_settings(self, catalog_entry: CatalogEntry) -> ModelConfig:
        """What OpenClaw is told of the model. Raise InputError if it cannot be run that way."""
        if not self.is_live:
            provider = self.provider if "provider" in self.model_fields_set else "compatible"
            if self.is_manual:
                given = self.context_window, self.max_tokens, None, self.images is not False
                return model_config_for(provider, CatalogEntry(model=MANUAL), *given)
            # One name for scripts and recordings, so that they can share a gateway.
            return model_config_for(
                provider, CatalogEntry(model="scripted"), None, None, None, None
            )
        if catalog_entry.hides_context and not self.context_window:
            raise InputError(
                f"{self.base_url} is Ollama, which cuts a long prompt there without a word, at a "
                "size that it does not tell. Pass --openclaw-provider=ollama, which sets the size. "
                "Or give the server's OLLAMA_CONTEXT_LENGTH as --openclaw-context-window."
            )
        if catalog_entry.supports("tools") is False:
            raise InputError(f"{self.model} cannot call tools, so it cannot drive an agent.")
        reasons = catalog_entry.supports("reasoning")
        if reasons is False and self.thinking not in (None, "off"):
            raise InputError(
                f"{self.model} does not reason, so thinking cannot be {self.thinking}."
            )
        if catalog_entry.must_reason and self.thinking == "off":
            raise InputError(f"{self.model} always reasons, so thinking cannot be off.")
        usual = "off" if self.provider == "ollama" else "medium"  # As OpenClaw's own defaults.
        thinking = None if reasons is False else self.thinking or (usual if reasons else None)
        chosen = self.context_window, self.max_tokens, thinking, self.images
        return model_config_for(self.provider, catalog_entry, *chosen)


def model_config_for(
    provider: ProviderName,
    entry: CatalogEntry,
    context_window: int | None,
    max_tokens: int | None,
    thinking: str | None,
    images: bool | None,
) -> ModelConfig:
    """What the user gave comes first, then the catalog's entry, then a default."""
    context = context_window or entry.context_window or DEFAULT_CONTEXT_WINDOW
    is_makers = provider in MAKERS and entry.is_in_table
    reasons = thinking not in (None, "off") or _REASONING_FAMILIES.search(entry.model)
    listed = entry.max_tokens or (MOST_MAX_TOKENS if reasons else DEFAULT_MAX_TOKENS)
    # Providers refuse a request whose prompt and output limit together exceed the context.
    output = None if is_makers else min(listed, MOST_MAX_TOKENS, context // 4)
    # An entry in the config hides what OpenClaw would read at OpenRouter, but adds to its own list.
    overrides: tuple[str, ...] | None = None
    if not context_window and images is None:
        overrides = () if is_makers or entry.listing else None
    elif is_makers:
        given = {"contextWindow": context_window, "input": True, "reasoning": thinking}
        overrides = tuple(key for key in given if given[key])
    if images is None:
        images = provider in MAKERS if entry.images is None else entry.images
    return ModelConfig(
        id=entry.model,
        context_window=context,
        max_tokens=max_tokens or output,
        thinking=thinking,
        images=images,
        speaks_openrouter=entry.speaks_openrouter,
        provider=provider,
        overrides=overrides,
        listings=(entry.listing,) if entry.listing else (),
    )


def plain_label(label: str, arm: str | None) -> str:
    """As --model takes it."""
    return label.removesuffix(f" ({arm})") if arm else label


def _read_entry(node: Any) -> Any:
    return {"model": node} if isinstance(node, str) else without_nulls(node)


class _ContestantsFile(Schema):
    """The file that --openclaw-contestants names."""

    contestants: Annotated[
        tuple[Annotated[Contestant, BeforeValidator(_read_entry)], ...], Field(min_length=1)
    ]
    judge: Annotated[Endpoint, BeforeValidator(_read_entry)] | None = None


def read_contestants(
    path: Path, imported: Sequence[Mapping[str, Any]] | None = None
) -> tuple[tuple[Contestant, ...], Endpoint | None]:
    """The file's contestants and judge. `imported` are its entries, if it is of another format."""
    if imported is not None:
        file = validate(_ContestantsFile, {"contestants": imported}, path)
        _refuse_shared_labels(path, file.contestants, [None] * len(imported))
        return file.contestants, None
    document = without_nulls(read_native_document(path))
    if isinstance(document, Items):
        document = Fields(contestants=document)
    file = validate(_ContestantsFile, document, path)
    assert isinstance(document, Fields)
    entries = document["contestants"]
    assert isinstance(entries, Items)
    _refuse_shared_labels(path, file.contestants, [node.line if node else None for node in entries])
    return file.contestants, file.judge


def _refuse_shared_labels(
    path: Path, contestants: Sequence[Contestant], lines: Sequence[int | None]
) -> None:
    seen = set()
    for line, contestant in zip(lines, contestants, strict=True):
        if contestant.label in seen:
            problem = f"two contestants are labelled {contestant.label!r}. Give each its own label."
            raise InputError(located(path, line, problem))
        seen.add(contestant.label)
