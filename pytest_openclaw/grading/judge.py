"""Asking a model to judge a trial."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.grade import Verdict
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.usage import CHARACTERS_PER_TOKEN, TOKENS_PER_IMAGE, Usage
from pytest_openclaw.grading.judge_request import JudgePrompt, JudgeRequest, images_of
from pytest_openclaw.network.catalog import CatalogEntry
from pytest_openclaw.network.completion import Completion, ProviderFault
from pytest_openclaw.network.protocols import PROTOCOLS
from pytest_openclaw.network.provider import (
    CallResult,
    ProviderClient,
    send,
)

MAX_ANSWERS = 3
"""How many times the judge may answer before its failing to is an error."""

_IMAGE_URL = re.compile(r'"url": "data:image/[^"]*"')


class ImagesRefused(Exception):
    """The endpoint turned down a request with images. It may take one without."""


def opening_messages(question: JudgePrompt) -> list[dict[str, Any]]:
    content: Any = question.prompt
    if images := images_of(question):
        content = [{"type": "text", "text": question.prompt}]
        for label, url in images:
            content.append({"type": "text", "text": f"{label}:"})
            content.append({"type": "image_url", "image_url": {"url": url}})
    parts = {"system": question.instructions, "user": content}
    return [{"role": role, "content": part} for role, part in parts.items() if part]


@dataclass
class ModelJudge:
    """A client of the judge model, which asks again when an answer cannot be used."""

    caller: ProviderClient
    catalog_entry: CatalogEntry
    repeats: int
    stall_seconds: float
    exchanges: list[dict[str, Any]] = field(default_factory=list)
    """Each prompt, and every reply to it."""
    usage: Usage = field(default_factory=Usage)

    def __post_init__(self) -> None:
        self._is_structured = self.catalog_entry.supports("structured_outputs") is not False

    def judge(self, request: JudgeRequest) -> Verdict:
        try:
            answers = self.answers(request)
        except (TrialError, ProviderFault) as error:
            raise TrialError(f"The judge gave no verdict: {error}") from None
        return request.conclude(answers)

    def answers(self, question: JudgePrompt) -> list[Any]:
        """What the question's `read` made of each repeat."""
        asked = {"instructions": question.instructions, "prompt": question.prompt}
        labels = [label for label, _ in images_of(question)]
        self.exchanges.append({**asked, "images": labels, "replies": []})
        return [wait_for(self._ask(question)) for _ in range(self.repeats)]

    async def _ask(self, question: JudgePrompt) -> Any:
        messages = opening = opening_messages(question)
        for _ in range(MAX_ANSWERS):
            completion = await self._call(messages, question.schema)
            try:
                return question.read(completion.text)
            except ValueError as error:
                flaw = "it was cut short" if completion.finish_reason == "length" else str(error)
            self.exchanges[-1]["replies"][-1]["problem"] = flaw
            messages = [
                *opening,
                {"role": "assistant", "content": completion.text or "(nothing)"},
                {"role": "user", "content": f"That answer cannot be used: {flaw}. Answer again."},
            ]
        raise TrialError(f"none of its {MAX_ANSWERS} answers could be used. Of the last, {flaw}.")

    async def _call(self, messages: list[dict[str, Any]], schema: Any) -> Completion:
        text, images = _IMAGE_URL.subn("", json.dumps(messages))
        was_structured, is_refused = self._is_structured, False

        async def fill(completion: Completion) -> None:
            nonlocal is_refused
            try:
                await self._request(completion, messages, schema)
            except ProviderFault as fault:
                if fault.kind != "permanent" or not (schema and self._is_structured):
                    is_refused = fault.kind == "permanent"
                    raise
                # Servers word their lack of structured output in too many ways to tell it apart.
                self._is_structured = False
                raise ProviderFault("transient", f"{fault}; asking for plain JSON", 0) from None

        tokens = len(text) // CHARACTERS_PER_TOKEN + images * TOKENS_PER_IMAGE
        try:
            return await self.caller.call(fill, lambda: tokens, self._record)
        except TrialError:
            if not (images and is_refused):
                raise
            self._is_structured = was_structured
            raise ImagesRefused from None

    async def _request(self, completion: Completion, messages: list[Any], schema: Any) -> None:
        endpoint, schema = self.caller.endpoint, schema if self._is_structured else None
        if schema and self.catalog_entry.speaks_openrouter:
            endpoint = endpoint.replace(routing={"require_parameters": True, **endpoint.routing})
        # Ollama would cut the evidence silently, at a size of its own.
        size = {"options": {"num_ctx": self.catalog_entry.context_window}}
        request = PROTOCOLS[endpoint.protocol].new_request(
            endpoint.model,
            messages,
            schema=schema,
            fields=size if endpoint.provider == "ollama" else {},
        )
        await send(endpoint, request, completion, self.stall_seconds)

    def _record(self, made: CallResult) -> None:
        self.usage = Usage.total([self.usage, made.usage])
        reply = {"text": made.completion.text, "model": made.completion.model}
        self.exchanges[-1]["replies"].append({**reply, "problem": made.fault})
