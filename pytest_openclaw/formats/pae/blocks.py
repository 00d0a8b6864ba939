"""What all of personal_agent_eval's files have in common."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import yaml
from pydantic import AfterValidator, BeforeValidator, model_validator

from pytest_openclaw.formats.block import Partial, unread_keys, without_keys
from pytest_openclaw.inputs.document import Scalar, located, read_document
from pytest_openclaw.inputs.schema import Schema, validate
from pytest_openclaw.text import quoted

_TYPED = [f"tag:yaml.org,2002:{kind}" for kind in ("bool", "int", "float", "null")]


def yaml_value(node: Any) -> Any:
    """Free-form data as upstream's YAML 1.1 reads it, where `yes` is true and `0x10` is 16."""
    if isinstance(node, dict):
        return {str(key): yaml_value(item) for key, item in node.items()}
    if isinstance(node, list):
        return [yaml_value(item) for item in node]
    if not isinstance(node, Scalar):
        return node
    reader: Any = yaml.SafeLoader("")
    tag = reader.resolve(yaml.ScalarNode, str(node), (node.is_plain, False))
    return reader.construct_object(yaml.ScalarNode(tag, node)) if tag in _TYPED else str(node)


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", text):
        raise ValueError(f"{quoted(text)} should be small letters, digits, '_' and '-'.")
    return text


Id = Annotated[str, AfterValidator(_identifier)]
FreeMap = Annotated[dict[str, Any], BeforeValidator(yaml_value)]
Tags = Annotated[
    tuple[str, ...], AfterValidator(lambda tags: tuple(sorted({t.strip() for t in tags} - {""})))
]


class Block(Schema, Partial):
    is_open: ClassVar[bool] = False
    """Whether unknown keys are passed over."""
    unused: ClassVar[tuple[str, ...]] = ()
    """Keys that are accepted and have no effect."""

    @model_validator(mode="before")
    @classmethod
    def _only_what_is_set(cls, node: Any) -> Any:
        return without_keys(
            node, lambda key, value: (value is None) if key in cls.model_fields else cls.is_open
        )

    def unused_fields(self) -> Iterable[str]:
        return self.unused


class File(Block):
    schema_version: Literal["1"]
    title: str


SomeFile = TypeVar("SomeFile", bound=File)


def read_file(kind: type[SomeFile], path: Path) -> SomeFile:
    return validate(kind, read_document(path), path)


def unused_notes(path: Path, file: File, *more: str) -> tuple[str, ...]:
    keys = ", ".join(dict.fromkeys([*unread_keys(read_document(path), file), *more]))
    return (located(path, None, f"accepted but unused: {keys}."),) if keys else ()
