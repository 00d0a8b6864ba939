"""A case's channel, its people and groups, and the turns that they start."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_openclaw.cases.extension import Message, StepContext
from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.schema import Schema, Text, problem_at
from pytest_openclaw.core.text import block, one_line, suggestion
from pytest_openclaw.network.chats import OWNER, ChatChannel, Chats, ChatSetup, Contact
from pytest_openclaw.network.telegram import Telegram
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.openclaw.idle import wait_until_idle

CHANNELS: dict[str, type[ChatChannel]] = {Telegram.name: Telegram}
ChannelName = Literal["telegram"]
STRANGER = "stranger"

_Id = Annotated[Text, BeforeValidator(lambda id: str(id) if isinstance(id, int) else id)]


class Person(Schema):
    """An entry of `people`."""

    id: _Id | None = None
    allowed: bool = False


class Group(Person):
    """An entry of `groups`."""

    allowed: bool = True


class ChatSettings(Schema):
    """The keys of a case that put the agent on a chat channel."""

    channel: ChannelName | None = None
    people: dict[Text, Person] = Field(default_factory=dict)
    groups: dict[Text, Group] = Field(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _contacts_can_exist(cls, node: Any, read: Callable[[Any], Self]) -> Self:
        settings = read(node)
        for name in (*block(node, "people"), *block(node, "groups")):  # These know their lines.
            if mistake := settings._mistake_in(name):
                raise problem_at(name, mistake)
        return settings

    def _mistake_in(self, name: str) -> str | None:
        entries = {**self.people, **self.groups}
        entry = entries[name]
        if not self.channel:
            return "people and groups need a channel. Add `channel: telegram`."
        if name in self.groups and name in self._people:
            return f"{name} is the name of both a person and a group."
        if name == OWNER and "allowed" in entry.model_fields_set and not entry.allowed:
            return "the owner is always allowed."
        if not entry.id:
            return None
        if (first := next(n for n, one in entries.items() if one.id == entry.id)) != name:
            return f"{name} and {first} have the same id."
        mistake = CHANNELS[self.channel].mistake_in_id(entry.id, is_group=name in self.groups)
        return mistake and f"{name}: {mistake}"

    @property
    def _people(self) -> dict[str, Person]:
        return {OWNER: Person(), STRANGER: Person(), **self.people}

    def chat_inputs(self) -> dict[str, Any]:
        """For the trial's identity. Nothing without a channel, as in stored digests."""
        keys = set(ChatSettings.model_fields)
        return self.model_dump(mode="json", include=keys) if self.channel else {}

    def chat_setup(
        self, config: Mapping[str, Any], known: Mapping[str, int] = {}
    ) -> ChatSetup | None:
        """`config` and the `known` chats are the agent's. Those exist in every case."""
        if not self.channel:
            return None
        channel, contacts = CHANNELS[self.channel], dict[str, Contact]()
        for name, entry in (*self._people.items(), *self.groups.items()):
            is_group = name in self.groups
            own = str(known[name]) if name in known and (known[name] < 0) == is_group else None
            id = entry.id or own or channel.id_for(name, config, is_group=is_group)
            if twin := next((one.name for one in contacts.values() if one.id == id), None):
                raise InputError(
                    f"{name} and {twin} both have the id {id}. Give {twin} another under people."
                )
            contacts[name] = Contact(name, id, is_group, entry.allowed or name == OWNER)
        for name, number in known.items():
            same = next((one for one in contacts.values() if one.id == str(number)), None)
            if contact := same or (name not in contacts and Contact(name, str(number), number < 0)):
                contacts[contact.name] = replace(contact, is_known=True)
        return ChatSetup(channel, contacts)

    def unknown_chats(self, names: Iterable[str]) -> Iterator[str]:
        """A mistake for each that is neither a person nor a group."""
        known = [*self._people, *self.groups]
        for name in names:
            if not self.channel:
                yield "there are no chats without a channel. Add `channel: telegram`."
            elif name not in known:
                hint = suggestion(name, known) or " Add it under people or groups."
                yield f"there is no person or group named {name}.{hint}"


class Addressed(Schema):
    """The keys of a step that say who acts, and in which chat."""

    sender: Text | None = Field(None, alias="from")
    group: Text | None = Field(None, alias="in")

    @property
    def address(self) -> dict[str, Any]:
        """The fields of a `ChatTurn`."""
        return {"sender": self.sender or OWNER, "chat": self.group or self.sender or OWNER}

    def address_mistakes(
        self, case: ChatSettings, *, needs_a_channel: bool = False
    ) -> Iterator[str]:
        named = (self.sender, self.group, OWNER if needs_a_channel else None)
        yield from case.unknown_chats(filter(None, named))
        if self.sender in case.groups:
            yield f"{self.sender} is a group. Write `in: {self.sender}`, and a person after from."
        if self.group and self.group not in case.groups:
            yield f"{self.group} is a person. For their private chat, write `from: {self.group}`."


@dataclass(frozen=True)
class ChatTurn(Message):
    """A turn that a person starts in a chat. Its reply is all that the chat is then told."""

    _: KW_ONLY
    sender: str = OWNER
    chat: str = OWNER
    mention: bool = True

    def describe(self) -> str:
        place = f" in {self.chat}" if self.chat != self.sender else ""
        return f"{self.sender}{place}: {super().describe()}"

    def expects_the_model(self, prompt: str) -> bool:
        return False

    def act(self, chats: Chats, prompt: str) -> bool:
        """Whether the person could do it."""
        files = [(one.name, one.data) for one in self.attachments]
        chats.write(self.sender, self.chat, prompt, files, mention=self.mention)
        return True

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        assert context.instance.channel
        chats, traffic = context.instance.channel.chats, context.traffic
        traffic.trajectory.turns[-1].sender = self.sender
        before = {message.id: message.text for message in chats.history.delivered}
        requests, calls = traffic.requests, len(traffic.trajectory.calls)
        # An answer to a question is written, whatever the person did before it.
        act = ChatTurn.act if self.started_by == "answer" else type(self).act
        if not act(self, chats, prompt):
            return TurnResult("", f"{self.chat} had no message for this: {prompt}")
        await wait_until_idle(context.instance, traffic)
        if traffic.requests > requests:
            context.session = await _latest_session(context)
        told = [
            message.text
            for message in chats.history.delivered
            if message.chat == self.chat
            and message.text not in ("", before.get(message.id))
            and not message.is_form
        ]
        said = "".join(
            f"{call.text}{[tool.arguments for tool in call.tool_calls]}"
            for call in traffic.trajectory.calls[calls:]
        )
        is_failure = told and told[-1].startswith("⚠") and "⚠" not in said
        problem = told[-1] if is_failure and not prompt.startswith("/") else None
        if problem and not traffic.requests:
            raise TrialError(f"OpenClaw did not call the model: {one_line(problem)}")
        return TurnResult("\n\n".join(told), problem)


async def _latest_session(context: StepContext) -> str:
    """OpenClaw's routing chose it. The latest are listed first."""
    keys = (one["key"] for one in (await context.gateway.call("sessions.list"))["sessions"])
    return next((k for k in keys if ":subagent:" not in k and ":cron:" not in k), context.session)


@dataclass(frozen=True)
class ButtonTurn(ChatTurn):
    """A press of the latest button in the chat that has this label."""

    label: str = ""

    def act(self, chats: Chats, prompt: str) -> bool:
        for message in reversed(chats.history.delivered):
            for button in message.buttons if message.chat == self.chat else ():
                if button.data and _words(button.label) == _words(self.label):
                    chats.press(self.sender, message, button)
                    return True
        return False


def _words(label: str) -> str:
    """Models like to put an emoji on a button."""
    return "".join(filter(str.isalnum, label.casefold())) or label


@dataclass(frozen=True)
class ReactionTurn(ChatTurn):
    """A reaction to the assistant's latest message in the chat."""

    emoji: str = ""

    def act(self, chats: Chats, prompt: str) -> bool:
        if messages := [one for one in chats.history.delivered if one.chat == self.chat]:
            chats.react(self.sender, messages[-1], self.emoji)
        return bool(messages)
