"""The protocols in which OpenClaw talks to providers, each read into one internal form."""

from pytest_openclaw.network.protocols.base import WireProtocol
from pytest_openclaw.network.protocols.chat import ChatCompletions
from pytest_openclaw.network.protocols.gemini import Gemini
from pytest_openclaw.network.protocols.messages import Messages
from pytest_openclaw.network.protocols.ollama import Ollama
from pytest_openclaw.network.protocols.responses import Responses

PROTOCOLS: dict[str, WireProtocol] = {
    "chat": ChatCompletions(),
    "responses": Responses(),
    "messages": Messages(),
    "gemini": Gemini(),
    "ollama": Ollama(),
}
