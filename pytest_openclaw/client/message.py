"""What one `send_message` asks for."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from pytest_openclaw.client.choices import Sampling
from pytest_openclaw.client.faults import BadInput
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.relay.offer import Json, Offer
from pytest_openclaw.relay.trajectory import text_of
from pytest_openclaw.text import quoted, suggestion

# A runner's labels for its own records. Some would tell the model the answer.
_NEVER_SENT = ("benchmark", "task_id", "model_name", "category", "is_relevant")
_UNANSWERED = "No result was given. The user's next message may have it."

_Id = Annotated[str, BeforeValidator(str)]


class _Context(Schema):
    session_id: _Id | None = None
    agent_id: _Id | None = None
    system_prompt: str | None = None
    system_hint: str | None = None
    instructions: str | None = None
    messages: tuple[Json, ...] = ()
    tools: tuple[Any, ...] = ()
    tool_choice: Any = None


class Message(_Context):
    text: str
    sampling: Sampling

    @classmethod
    def read(cls, text: str, context: Mapping[str, Any] | None, defaults: Sampling) -> Self:
        """A copy, since the caller may change its lists while the message is on its way."""
        if not isinstance(context, Mapping | None):
            raise BadInput(f"context should be a dict, not {type(context).__name__}.")
        given = {
            key: value
            for key, value in (context or {}).items()
            if key not in _NEVER_SENT and value not in (None, "", [], {})
        }
        known = [*_Context.model_fields, *Sampling.model_fields]
        for key in given:
            if key not in known:
                hint = suggestion(str(key), known) or " Put what the model must see in the text."
                raise BadInput(f"context cannot have the key {quoted(str(key))}.{hint}")
        sampling = {key: given.pop(key) for key in Sampling.model_fields if key in given}
        message = cls(text=text, sampling=defaults.replace(**sampling), **given)
        try:
            json.dumps([message.messages, message.tools], allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BadInput(f"The messages and tools must be JSON: {error}.") from None
        if not (message.text.strip() or message.messages):
            raise BadInput("There is nothing to send: the text is empty, and so are the messages.")
        Offer(message.tools).choice_for_model(message.tool_choice)
        return deepcopy(message)

    def history(self, so_far: list[Json]) -> list[Json]:
        """All that the model is to see. `so_far` is the session's, which `messages` replaces."""
        history = list(self.messages) or _with_every_call_answered(so_far)
        parts = (self.system_prompt or self.system_hint, self.instructions)
        if system := "\n\n".join(filter(None, parts)):
            new = {"role": "system", "content": system}
            kept = [one for one in history if self.messages or one["role"] != "system"]
            history = kept if new in kept else [new, *kept]
        if self.text.strip() and not self._has_text_already():
            history.append({"role": "user", "content": self.text})
        return history

    def _has_text_already(self) -> bool:
        """Runners pass the latest user message both ways."""
        asked = [text_of(one.get("content")) for one in self.messages if one.get("role") == "user"]
        is_answered = not asked or self.messages[-1].get("role") == "assistant"
        return not is_answered and asked[-1].strip() == self.text.strip()


def _with_every_call_answered(history: list[Json]) -> list[Json]:
    """For a runner that tells a tool's result as plain text. Providers refuse an open call."""
    calls = history[-1].get("tool_calls", ()) if history else ()
    results = [{"role": "tool", "tool_call_id": c["id"], "content": _UNANSWERED} for c in calls]
    return [*history, *results]
