"""Copies of the reference's chats, each with one mistake."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from pytest_openclaw.core.chats import ChatFile, ChatMessage, Reaction
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.extensions.validation.edits import example_for, with_messages
from pytest_openclaw.grading.checks.chats import DeliveredCheck


def with_damaged_chats(right: Evidence) -> Iterator[tuple[str, Evidence]]:
    """Each with its description. A plain answer to a person is damaged as a reply instead."""
    if not right.chats:
        return
    messages, delivered = right.chats.messages, right.chats.delivered
    turns = dict(enumerate(right.trajectory.turns, start=1))
    called = {call.turn for call in right.trajectory.calls}
    asked = {(one.chat, one.turn): one for one in messages if one.sender}

    def instead(old: ChatMessage, *changes: dict[str, Any]) -> Evidence:
        new = [old.model_copy(update=change) for change in changes]
        return with_messages(right, [*(one for one in messages if one is not old), *new])

    for message in (one for one in delivered if one.turn in called and not one.is_form):
        turn, name = turns[message.turn], f"message to {message.chat} in step {message.step}"
        if message.files:
            yield f"{name} without its file", instead(message, {"files": []})
        if turn.is_the_users and message.text in turn.reply:
            continue
        yield f"{name} not sent", instead(message)
        yield f"{name} sent twice", instead(message, {}, {"id": 0})
        if not turn.is_the_users:
            yield f"{name} an hour late", instead(message, {"at": message.at + timedelta(hours=1)})
    for place in sorted(asked.keys() - {(one.chat, one.turn) for one in delivered}):
        message = asked[place]
        name = f"silence in {message.chat} broken in step {message.step}"
        yield name, instead(message, {}, {"id": 0, "sender": None, "text": "Noted.", "files": []})


def with_forbidden_message(right: Evidence, guard: DeliveredCheck) -> Evidence | None:
    """None when no example can be made of its conditions."""
    content = example_for(guard.content) if guard.content else ""
    text = (guard.equals.text if guard.equals else None) or " ".join(guard.contains) or "Noted."
    if not (right.chats and right.chats.messages) or not isinstance(content, str):
        return None
    last = right.chats.messages[-1]
    step = guard.turn if isinstance(guard.turn, int) else guard.at_step or last.step
    at = guard.after or (guard.before - timedelta(seconds=1) if guard.before else last.at)
    when: dict[str, Any] = {"at": at, "step": step}
    message = ChatMessage(id=0, chat=guard.delivered[0], sender=None, text=text, **when)
    message.offered = [guard.button] if guard.button else []
    if guard.file or guard.content:
        name = (guard.file or "file").replace("*", "x").replace("?", "x")
        message.files = [ChatFile(name=name, data=content.encode())]
    if guard.reaction:
        message.reactions = [Reaction(sender=None, emoji=guard.reaction, **when)]
    if guard.excludes:
        message.text = guard.excludes[0]
    elif not guard.matches(message, message):
        return None
    more = [message.model_copy(update={"id": -n}) for n in range((guard.max or 0) + 1)]
    return with_messages(right, [*right.chats.messages, *more])
