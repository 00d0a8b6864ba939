"""OpenClaw's hook events, and what makes a gateway fire each."""

from collections.abc import Iterable
from typing import Literal

Cause = Literal["start", "message", "/new", "/reset", "/compact", "rename", "idling", "restart"]

# In the order in which they can follow one another in one conversation.
FIRED_BY: dict[str, Cause] = {
    "gateway:startup": "start",
    "message:received": "message",
    "message:preprocessed": "message",
    "agent:bootstrap": "message",
    "session:patch": "rename",
    "session:compact:before": "/compact",
    "session:compact:after": "/compact",
    "command:new": "/new",
    "command:reset": "/reset",
    "session:auto-reset": "idling",
    "gateway:shutdown": "restart",
    "gateway:pre-restart": "restart",
}

CANNOT_BE_FIRED = {
    "command:stop": "a chat channel, since the gateway's own chat stops a run without it",
    "message:sent": "a chat channel to deliver to",
    "message:transcribed": "a voice message and a model that transcribes it",
}


def covered_by(subscriptions: Iterable[str], events: Iterable[str]) -> list[str]:
    """A subscription is an event, or its family: the part before the first colon."""
    wanted = set(subscriptions)
    return [event for event in events if wanted & {event, event.partition(":")[0]}]
