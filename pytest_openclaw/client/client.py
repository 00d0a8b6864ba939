"""The Python client's public classes, each with a blocking and an async way to use its engine."""

import asyncio
import os
from collections.abc import Coroutine, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Literal, Self

from pytest_openclaw.client.engine import Engine, close, close_with_owner, is_of_this_process
from pytest_openclaw.client.errors import BadInput, ClientError, as_client_errors
from pytest_openclaw.client.messages import LABELS, ClientMessage, MessageResponse
from pytest_openclaw.client.settings import (
    DEFAULT_MODEL,
    ClientSettings,
    InstallationCopy,
    RequestedModel,
    Sampling,
    ThinkingLevel,
    Transport,
    choose_transport,
)
from pytest_openclaw.core.loop import submit, wait_for
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.ledger import DEFAULT_BUDGET
from pytest_openclaw.run.settings import PINNED_VERSION, Settings

Context = Mapping[str, Any] | None


class OpenClawClient:
    """A real OpenClaw agent. It starts when it is first needed, and ends with `close()`.

    The arguments and the environment are read once, so the attributes are only for reading.
    """

    def __init__(
        self,
        *,
        model: str = DEFAULT_MODEL,
        provider: str | None = None,
        base_url: str | None = None,
        base_url_env: str | None = None,
        api_key: str | None = None,
        api_key_env: str | None = None,
        thinking_level: ThinkingLevel = "medium",
        timeout_s: float = 600.0,
        temperature: float | None = None,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
        context_window: int | None = None,
        direct_openai_compatible: bool = False,
        driver: Literal["gateway", "cli"] = "gateway",
        own_tools: bool = True,
        binary_path: str | os.PathLike[str] | None = None,
        sandbox: Literal["docker", "local"] | None = None,
        version: str = PINNED_VERSION,
        image: str | None = None,
        network: bool | Literal["direct"] | Sequence[str] = True,
        budget: float | Literal["none"] | None = None,
        prices: Mapping[str, float] | None = None,
        max_calls: int = 100,
    ) -> None:
        with as_client_errors():
            installation = InstallationCopy.from_environment()
            settings = Settings(
                sandbox=sandbox, version=version, driver=driver, image=image, max_calls=max_calls
            )
            self._sampling = Sampling(
                temperature=temperature, max_tokens=max_tokens, reasoning_effort=reasoning_effort
            )
            options = ClientSettings(
                transport=choose_transport(settings.driver, direct_openai_compatible),
                thinking_level=thinking_level, timeout_s=timeout_s, own_tools=own_tools,
                binary_path=binary_path and os.fspath(binary_path), network=network,
                budget=DEFAULT_BUDGET if budget is None else None if budget == "none" else budget,
                has_default_budget=budget is None,
                prices=prices and dict(prices), context_window=context_window,
                sampling=self._sampling, settings=settings,
            )  # fmt: skip
            address = RequestedModel(
                model=model, provider=provider, base_url=base_url, base_url_env=base_url_env,
                api_key=api_key, api_key_env=api_key_env,
            ).find(installation, options.transport)  # fmt: skip
        self.model, self.provider = model, address.provider_name
        self.base_url, self.base_url_env = address.base_url, address.base_url_env
        self.api_key_env = address.api_key_env
        self.thinking_level, self.timeout_s = thinking_level, options.timeout_s
        self.temperature, self.max_tokens = temperature, max_tokens
        self.reasoning_effort, self.binary_path = reasoning_effort, binary_path
        self.transport: Transport = options.transport
        self.direct_openai_compatible = self.transport == "direct"
        self._engine = Engine(address, options, installation)
        # Not the thread or asyncio task itself: `run`, `gather` and `to_thread` make new ones.
        self._task: ContextVar[object] = ContextVar("task", default=None)
        close_with_owner(self._engine, self)

    @property
    def usage(self) -> Usage:
        """Of every model call so far, those that failed included."""
        return self._engine.budget.usage

    def send_message(self, text: str, context: Context = None) -> MessageResponse:
        """Wait until the agent replies, or calls one of the tools in `context`."""
        return wait_for(self._send(text, context))

    async def send_message_async(self, text: str, context: Context = None) -> MessageResponse:
        return await asyncio.wrap_future(submit(self._send(text, context)))

    def wait_until_ready(self, timeout: float = 60.0, poll: float = 1.0) -> None:
        """Start OpenClaw. `poll` has no effect: this returns as soon as it is ready."""
        wait_for(self._own_engine().get_ready(timeout))

    async def wait_until_ready_async(self, timeout: float = 60.0) -> None:
        await asyncio.wrap_future(submit(self._own_engine().get_ready(timeout)))

    def health(self) -> dict[str, str]:
        """Start OpenClaw, and say what is running or why nothing is."""
        about = {"transport": self.transport, "label": LABELS[self.transport]}
        about |= {"model": self.model, "provider": self.provider}
        try:
            wait_for(self._own_engine().get_ready(None))
        except ClientError as error:
            return {"status": "error", "error": str(error), **about}
        if backend := self._engine.backend:
            about |= {"version": backend.version, "sandbox": backend.kind}
        return {"status": "ready", **about}

    def is_ready(self) -> bool:
        return self.health()["status"] == "ready"

    def reset(self, task_id: str, benchmark: str, **_: object) -> dict[str, Any]:
        """Begin a task: forget all sessions but those of a task that was begun elsewhere."""
        submit(self._own_engine().forget(self._task.get()))
        self._task.set(object())
        return {"task_id": task_id, "benchmark": benchmark, "ready": True}

    def close(self) -> None:
        """Return once OpenClaw and all that it started are gone."""
        wait_for(close(self._engine))

    async def aclose(self) -> None:
        await asyncio.shield(asyncio.wrap_future(submit(close(self._engine))))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _send(self, text: str, context: Context) -> Coroutine[Any, Any, MessageResponse]:
        with as_client_errors():
            message = ClientMessage.read(text, context, self._sampling)
        return self._own_engine().send(message, self._task.get())

    def _own_engine(self) -> Engine:
        if not is_of_this_process(self._engine):
            raise ClientError("This client belongs to the parent process. Make one in each child.")
        return self._engine


class OpenClawCLIManager:
    """Starts and stops a client's OpenClaw, for runners that treat their agent as a server."""

    def __init__(
        self,
        install_path: str | os.PathLike[str] | None = None,
        *,
        client: OpenClawClient | None = None,
    ) -> None:
        """`install_path` is the `binary_path` of a client that is made here."""
        if install_path and client:
            raise BadInput("Give install_path or client, not both: a client has its binary_path.")
        self.client = client or OpenClawClient(binary_path=install_path)
        self.install_path = self.client.binary_path
        self._is_running = False

    def start(self) -> None:
        """Return once OpenClaw takes messages, however long a first install is."""
        wait_for(self.client._own_engine().get_ready(None))
        self._is_running = True

    def stop(self) -> None:
        """End OpenClaw and its sessions. Unlike a closed client, it can be started again."""
        self._is_running = False
        wait_for(self.client._own_engine().stop(for_good=False))

    def is_running(self) -> bool:
        return self._is_running and not self.client._engine.is_closed
