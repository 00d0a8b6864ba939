"""One request to the gateway's OpenAI-style endpoint."""

from contextlib import suppress
from typing import Any

import aiohttp

from pytest_openclaw.errors import InputError, TransientError, TrialError
from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.runtime.driver import Outcome
from pytest_openclaw.text import one_line, parse_json

_NO_REPLY = "No response from OpenClaw."
# Limits are kept by the caller.
_NO_LIMIT = aiohttp.ClientTimeout(total=None)


async def introduce_ourselves(http: aiohttp.ClientSession, address: str, token: str) -> None:
    """The first HTTP request stores a user profile, which a reset would take for a trial's."""
    with suppress(aiohttp.ClientError, OSError):
        async with http.get(f"{address}/v1/models", headers={"Authorization": f"Bearer {token}"}):
            pass


async def post_turn(
    http: aiohttp.ClientSession, address: str, token: str, session: str, request: dict[str, Any]
) -> Outcome:
    headers = {"Authorization": f"Bearer {token}", "x-openclaw-session-key": session}
    body = {**request, "model": "openclaw/main", "stream": False}
    url = f"{address}/v1/chat/completions"
    try:
        async with http.post(url, json=body, headers=headers, timeout=_NO_LIMIT) as response:
            status, answer = response.status, await response.read()
    except (aiohttp.ClientError, OSError) as error:
        raise TransientError(f"OpenClaw's gateway gave no answer: {error!r}") from None
    except TypeError as error:
        raise InputError(f"The messages and tools must be JSON: {error}.") from None
    if status != 200:
        return Outcome("", _problem(status, answer))
    completion = Completion()
    completion.add(parse_json(answer))
    reply = "" if completion.text == _NO_REPLY else completion.text.strip()
    return Outcome(reply, None, tuple(completion.tool_calls))


def _problem(status: int, answer: bytes) -> str:
    try:
        return str(parse_json(answer)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        said = one_line(answer.decode(errors="replace"))
        raise TrialError(f"OpenClaw's HTTP endpoint answered {status}: {said}") from None
