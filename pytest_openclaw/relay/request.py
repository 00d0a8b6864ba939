"""From the request that the agent made to the one that the provider gets."""

from typing import Any

from pytest_openclaw.relay.endpoint import FALLBACK_PARAMS, Endpoint

_OUTPUT_LIMITS = {"max_tokens", "max_completion_tokens"}
# OpenClaw sends these authors' models no earlier reasoning, but only when it knows that it is
# talking to OpenRouter.
_NO_REASONING_REPLAY = ("anthropic/", "x-ai/")


def outgoing(request: dict[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    """The agent holds the relay's token, so it is not trusted to choose the model or its route."""
    ours = endpoint.request_fields()
    dropped = {*FALLBACK_PARAMS, "provider"}
    if _OUTPUT_LIMITS & ours.keys():
        dropped |= _OUTPUT_LIMITS
    merged = {key: value for key, value in request.items() if key not in dropped} | ours
    if endpoint.model.lstrip("~").startswith(_NO_REASONING_REPLAY):
        merged["messages"] = [
            {key: value for key, value in message.items() if not key.startswith("reasoning")}
            for message in merged["messages"]
        ]
    if endpoint.is_at_openrouter and endpoint.model.lstrip("~").startswith("anthropic/"):
        opening, *rest = merged["messages"]
        merged["messages"] = [_cached_if_system(opening), *rest]
    # A parameter set to null is one that the endpoint must not be sent.
    return {key: value for key, value in merged.items() if value is not None}


def _cached_if_system(message: dict[str, Any]) -> dict[str, Any]:
    """An older OpenClaw does this only at OpenRouter's own address, and has no setting for it."""
    text = message.get("content")
    if message.get("role") not in ("system", "developer") or not isinstance(text, str):
        return message
    part = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
    return {**message, "content": [part]}
