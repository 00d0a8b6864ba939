"""The entries of a case's `turns`: what all kinds share and see of the case, and messages."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    SkipValidation,
    ValidationInfo,
    field_validator,
)

from pytest_openclaw.cases.chat import Addressed, ButtonTurn, ChatSettings, ChatTurn, ReactionTurn
from pytest_openclaw.cases.extension import Message, Step
from pytest_openclaw.cases.placeholders import PlaceholderFiller
from pytest_openclaw.cases.reference import StepReference
from pytest_openclaw.cases.schedule import ClockSettings
from pytest_openclaw.core.schema import InnerPath, OneOrMore, Schema, Text, problem_at
from pytest_openclaw.core.text import quoted, suggestion
from pytest_openclaw.core.workspace import Tree, find, read_folder
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.network.services import Services
from pytest_openclaw.openclaw.attachments import MAX_ATTACHMENTS
from pytest_openclaw.openclaw.driver import Attachment

ATTACHMENTS = "attachments"
RUN_JOB = "/run-job"
_MAX_IMAGE_MB, _MAX_ATTACHED_MB = 6, 18  # The second is 25 MB, its largest frame, in Base64.


def _read_check(node: Any, info: ValidationInfo) -> Check:
    if isinstance(node, Check):
        return node
    kinds: Mapping[str, type[Check]] = (info.context or {}).get("check_kinds", BUILT_IN)
    keys = list(node) if isinstance(node, dict) else []
    if not (named := [key for key in keys if key in kinds]):
        hint = next(filter(None, (suggestion(key, kinds) for key in keys or [str(node)])), "")
        raise problem_at(node, f"a check starts with one of: {', '.join(kinds)}.{hint}")
    # One kind's name may be a key of another, as `file` would be of a check on tables.
    fitting = [name for name in named if set(named) - {name} <= kinds[name].model_fields.keys()]
    if not fitting:
        raise problem_at(named[1], f"{named[0]} and {named[1]} are two checks: start each with -.")
    fields = copy(node)
    fields["line"] = getattr(node, "line", None)
    return kinds[fitting[0]].model_validate(fields, context=info.context)


Checks = tuple[Annotated[SerializeAsAny[Check], BeforeValidator(_read_check)], ...]


def _unless_blank(node: Any) -> Any:
    if isinstance(node, str) and not node.strip():
        raise problem_at(node, "the prompt is empty.")
    return node


PromptText = Annotated[str, BeforeValidator(_unless_blank)]


class EarlierMessage(Addressed):
    """One entry of `history`. The user's take the keys that address a `prompt`."""

    role: Literal["user", "assistant"]
    content: PromptText
    attach: OneOrMore[InnerPath] = ()
    mention: bool = True
    agent: Text | None = None

    @property
    def prompt_keys(self) -> set[str]:
        return self.model_fields_set - {"role", "content"}

    def as_prompt(self) -> "Prompt":
        keys = {key: getattr(self, key) for key in self.prompt_keys}
        return Prompt.model_construct(prompt=self.content, **keys)

    def inputs(self, case: "CaseBase") -> dict[str, Any]:
        sent = {"sent": self.as_prompt().inputs(case)} if self.prompt_keys else {}
        return {"role": self.role, "content": self.content, **sent}


def exchanges_in(history: Sequence[EarlierMessage]) -> Iterator[tuple[EarlierMessage, str | None]]:
    """Each message of the user, with its reply if it has one."""
    for said, following in zip_longest(history, history[1:]):
        if said.role == "user":
            yield said, following.content if following and following.role == "assistant" else None


def _is_a_conversation(history: tuple[EarlierMessage, ...]) -> tuple[EarlierMessage, ...]:
    for before, message in zip((None, *history), history, strict=False):
        if message.role == "assistant" and (not before or before.role == "assistant"):
            raise problem_at(message.content, "a reply needs a message of the user before it.")
        if message.role == "assistant" and message.prompt_keys:
            raise problem_at(message.content, "a reply takes only role and content.")
    for message, reply in exchanges_in(history):
        if reply is None and message.mention:
            problem = "each message of the user needs one of the assistant after it."
            raise problem_at(message.content, problem)
        if message.content.lstrip().startswith("/"):
            problem = "an earlier message cannot start with /, since OpenClaw would run it."
            raise problem_at(message.content, problem)
    return history


History = Annotated[tuple[EarlierMessage, ...], AfterValidator(_is_a_conversation)]


class Variant(Schema):
    """The files that a case's variant.py made for one trial."""

    name: str
    """A digest of its values and files."""
    workspace: SkipValidation[Tree]
    site: SkipValidation[Tree]
    values: SkipValidation[Mapping[str, Any]]
    beside: SkipValidation[Tree]
    """What it wrote beside the workspace, for the case's steps."""


class StepSettings(ChatSettings, ClockSettings):
    """The keys that steps depend on, and that a hand-written test can set too."""

    history: History = ()


class CaseBase(StepSettings):
    """The part of a case that its steps look at."""

    path: Path = Field(default_factory=Path)
    turns: Sequence[object] = ()
    services: Services | None = None
    variant: Variant | None = None

    @property
    def is_hand_written(self) -> bool:
        return not self.turns

    @property
    def earlier_prompts(self) -> list["Prompt"]:
        return [said.as_prompt() for said, _ in exchanges_in(self.history)]

    @property
    def starts_at(self) -> str | None:
        """For one that has a clock. None stands for the present."""
        return self.now or (self.services.now if self.services else None)

    def read_beside(self, name: str) -> Tree:
        """The files of a folder beside the case, as its variant has them."""
        files = read_folder(folder := self.path.parent / name)
        if not (variant := self.variant):
            return files
        made = {
            path.removeprefix(f"{name}/"): entry
            for path, entry in variant.beside.items()
            if path.startswith(f"{name}/")
        }
        return {
            path: PlaceholderFiller(variant.values, folder / path).file(
                entry, is_strict=path not in made
            )
            for path, entry in {**files, **made}.items()
        }


class CaseStep(Schema):
    """One entry of `turns`. A subclass's fields are the entry's keys.

    A subclass is either a `Step` as well, or makes one in `step`.
    """

    filled_by_us = frozenset({"line"})
    kind: ClassVar[str]
    """The key that names it."""
    has_turns: ClassVar[bool] = True
    """False if the agent does nothing in it, so that it has no reply and no calls."""

    checks: Checks = ()
    reference: StepReference = Field(default_factory=dict)
    line: int | None = None

    # Not in the annotation, whose metadata pydantic drops in a subclass that is also a `Step`.
    @field_validator("reference", mode="before")
    @classmethod
    def _for_any_turn(cls, node: Any) -> Any:
        return node if isinstance(node, dict) else {"any": node}

    def mistakes(self, case: CaseBase, earlier: Sequence["CaseStep"]) -> Iterator[str]:
        """The reasons why it cannot work in that case, after those steps."""
        return iter(())

    def needs_a_reply(self, case: CaseBase) -> bool:
        """Whether a reference that lacks a reply for it is a mistake."""
        return False

    def inputs(self, case: CaseBase) -> dict[str, Any]:
        """All that the agent meets of it, as JSON. It is part of the trial's identity."""
        unseen = set(CaseStep.model_fields)
        return self.model_dump(mode="json", exclude=unseen, exclude_defaults=True)

    def step(self, case: CaseBase) -> Step:
        assert isinstance(self, Step)
        return self


def read_step(node: Any, kinds: Sequence[type[CaseStep]], info: ValidationInfo) -> CaseStep:
    if isinstance(node, CaseStep):
        return node
    by_key = {kind.kind: kind for kind in kinds}
    fields = {"prompt": node} if isinstance(node, str) else copy(node)
    keys = list(fields) if isinstance(fields, dict) else []
    if not (named := [key for key in keys if key in by_key]):
        hint = next(filter(None, (suggestion(key, by_key) for key in keys)), "")
        hint = hint or " Put quotes around a message that has ': ' in it."
        raise problem_at(node, f"a step is a message, or has one of: {', '.join(by_key)}.{hint}")
    if len(named) > 1:
        raise problem_at(named[1], f"{named[0]} and {named[1]} are two steps: start each with -.")
    fields["line"] = getattr(node, "line", None)
    return by_key[named[0]].model_validate(fields, context=info.context)


def is_command(prompt: str) -> bool:
    """Whether a turn is a chat command, which takes none of a reference's moves."""
    return prompt.split()[0] in ("/new", "/reset", RUN_JOB)


class Prompt(Addressed, CaseStep):
    """The entry of `turns` that is a message to the agent."""

    kind: ClassVar[str] = "prompt"

    prompt: PromptText
    new_conversation: bool = False
    attach: OneOrMore[InnerPath] = ()
    """Files in attachments/, beside the case."""
    mention: bool = True
    agent: Text | None = None

    def mistakes(self, case: CaseBase, earlier: Sequence[CaseStep]) -> Iterator[str]:
        yield from self.address_mistakes(case)
        yield from self._mistakes_of_files(case) if self.attach else ()
        if "mention" in self.model_fields_set and not self.group:
            yield "mention is for a message in a group. Add `in: GROUP`."
        if case.channel and self.agent:
            yield "in a chat, the config's bindings choose the agent. Leave out agent."
        if case.channel and self.new_conversation:
            yield "in a chat, the message /new starts a new conversation. Send that first."

    def _mistakes_of_files(self, case: CaseBase) -> Iterator[str]:
        files = case.read_beside(ATTACHMENTS)
        for path in self.attach:
            if not (entry := find(files, path)) or entry.kind != "file":
                hint = suggestion(path, files)
                yield f"there is no file {ATTACHMENTS}/{path} beside the case.{hint}"
            elif not entry.data:
                yield f"{ATTACHMENTS}/{path} is empty."
        if len(self.attach) > MAX_ATTACHMENTS:
            yield f"a message can have {MAX_ATTACHMENTS} files at most."
        sent = () if case.channel else self.step(case).attachments
        for one in sent:
            if one.media_type.startswith("image/") and len(one.data) > _MAX_IMAGE_MB * 2**20:
                yield f"{one.name} is too large: OpenClaw takes images up to {_MAX_IMAGE_MB} MB."
        if sum(len(one.data) for one in sent) > _MAX_ATTACHED_MB * 2**20:
            yield f"OpenClaw takes files of up to {_MAX_ATTACHED_MB} MB in all with one message."

    def needs_a_reply(self, case: CaseBase) -> bool:
        # In a chat, OpenClaw's settings decide whether the model is asked.
        return not (is_command(self.prompt) or self.sender or self.group)

    def inputs(self, case: CaseBase) -> dict[str, Any]:
        files = [hashlib.sha256(one.data).hexdigest() for one in self.step(case).attachments]
        told = super().inputs(case) | ({"files": files} if files else {})
        # Stored digests have this key whatever its value.
        return told | {"new_conversation": self.new_conversation}

    def step(self, case: CaseBase) -> Message:
        files = case.read_beside(ATTACHMENTS) if self.attach else {}
        attachments = [
            Attachment(path.rpartition("/")[2], entry.data)
            for path in self.attach
            if (entry := find(files, path))
        ]
        message = Message(
            self.prompt, self.new_conversation, attachments=attachments, agent=self.agent
        )
        if case.channel:
            return message.turned_into(ChatTurn, mention=self.mention, **self.address)
        return message


class Press(Addressed, CaseStep):
    """The entry of `turns` in which a person presses a button, which it names by its label."""

    kind: ClassVar[str] = "press"

    press: Text

    def mistakes(self, case: CaseBase, earlier: Sequence[CaseStep]) -> Iterator[str]:
        return self.address_mistakes(case, needs_a_channel=True)

    def step(self, case: CaseBase) -> Message:
        return ButtonTurn(f"[presses the button {self.press}]", label=self.press, **self.address)


class React(Addressed, CaseStep):
    """The entry of `turns` in which a person puts an emoji on the assistant's latest message."""

    kind: ClassVar[str] = "react"

    react: Text

    def mistakes(self, case: CaseBase, earlier: Sequence[CaseStep]) -> Iterator[str]:
        yield from self.address_mistakes(case, needs_a_channel=True)
        if self.react.isascii():
            yield f"react takes an emoji itself, such as 👍, and not {quoted(self.react)}."

    def step(self, case: CaseBase) -> Message:
        return ReactionTurn(f"[reacts with {self.react}]", emoji=self.react, **self.address)
