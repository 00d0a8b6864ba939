"""Who competes: from --model, and from a contestants file."""

from copy import copy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.pae import recognise as pae
from pytest_openclaw.inputs.document import Fields, Items, located, read_native_document
from pytest_openclaw.inputs.schema import Count, Schema, Text, validate, without_nulls
from pytest_openclaw.relay.catalog import Listing
from pytest_openclaw.relay.endpoint import OPENROUTER_URL, Endpoint
from pytest_openclaw.runtime.config import ModelTraits
from pytest_openclaw.text import printable, quoted

REFERENCE, NOOP = "reference", "noop"
DEFAULT_AGENT = "basic"
DEFAULT_CONTEXT_WINDOW = 128_000
DEFAULT_MAX_TOKENS = 8_192

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


def _fits_a_row(label: str) -> str:
    if not label.strip() or label != printable(label) or "\n" in label:
        raise ValueError(f"{quoted(label)} should be one line of visible text.")
    return label


class Contestant(Endpoint):
    filled_by_us = frozenset({"is_replayed", "arm"})

    is_replayed: bool = False
    arm: str | None = None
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
        if self.label in (REFERENCE, NOOP) and self.label != self.model:
            raise ValueError(f"the label {self.label} belongs to the built-in script.")
        return self

    @property
    def is_live(self) -> bool:
        return not self.is_replayed and self.model not in (REFERENCE, NOOP)

    def in_arm(self, arm: str) -> Self:
        """Under a label of its own, since that tells apart trials, folders and recordings."""
        return self.model_copy(update={"arm": arm, "label": f"{self.label} ({arm})"})

    def traits(self, listing: Listing) -> ModelTraits:
        """What the user gave comes first, then the catalog, then a default."""
        if not self.is_live:
            # One name for scripts and recordings, so that they can share a gateway.
            return ModelTraits("scripted", DEFAULT_CONTEXT_WINDOW, DEFAULT_MAX_TOKENS)
        if listing.supports("tools") is False:
            raise InputError(f"{self.model} cannot call tools, so it cannot drive an agent.")
        reasons = listing.supports("reasoning")
        if reasons is False and self.thinking not in (None, "off"):
            raise InputError(
                f"{self.model} does not reason, so thinking cannot be {self.thinking}."
            )
        if listing.must_reason and self.thinking == "off":
            raise InputError(f"{self.model} always reasons, so thinking cannot be off.")
        context = self.context_window or listing.context_window or DEFAULT_CONTEXT_WINDOW
        # Providers refuse a request whose prompt and output limit together exceed the context.
        output = self.max_tokens or min(listing.max_tokens or DEFAULT_MAX_TOKENS, context // 4)
        return ModelTraits(
            id=listing.model,
            context_window=context,
            max_tokens=output,
            thinking=None if reasons is False else self.thinking or ("medium" if reasons else None),
            images=bool(listing.images if self.images is None else self.images),
            speaks_openrouter=listing.speaks_openrouter,
        )


def plain_label(label: str, arm: str | None) -> str:
    """As --model takes it."""
    return label.removesuffix(f" ({arm})") if arm else label


def _read_entry(node: Any) -> Any:
    return {"model": node} if isinstance(node, str) else without_nulls(node)


class _File(Schema):
    contestants: Annotated[
        tuple[Annotated[Contestant, BeforeValidator(_read_entry)], ...], Field(min_length=1)
    ]
    judge: Annotated[Endpoint, BeforeValidator(_read_entry)] | None = None


def with_defaults(entry: Endpoint, defaults: dict[str, Any]) -> dict[str, Any]:
    """An entry's fields over the options'. A key never follows an entry to its own endpoint."""
    given = {name: getattr(entry, name) for name in entry.model_fields_set}
    home = Endpoint(model=entry.model, base_url=defaults.get("base_url", OPENROUTER_URL)).base_url
    if given.get("base_url", home) != home:
        defaults = {name: value for name, value in defaults.items() if name != "api_key_env"}
    return {**defaults, **given}


def read_contestants(path: Path) -> tuple[tuple[Contestant, ...], Endpoint | None]:
    if pae.is_suite(path):
        return _read_suite(path), None
    document = without_nulls(read_native_document(path))
    if isinstance(document, Items):
        document = Fields(contestants=document)
    file = validate(_File, document, path)
    assert isinstance(document, Fields)
    entries = document["contestants"]
    assert isinstance(entries, Items)
    seen = set()
    for node, contestant in zip(entries, file.contestants, strict=True):
        if contestant.label in seen:
            problem = f"two contestants are labelled {contestant.label!r}. Give each its own label."
            raise InputError(located(path, node.line if node else None, problem))
        seen.add(contestant.label)
    return file.contestants, file.judge


def _read_suite(path: Path) -> tuple[Contestant, ...]:
    from pytest_openclaw.formats.pae.suite_file import contestant_entries

    return validate(_File, {"contestants": contestant_entries(path)}, path).contestants
