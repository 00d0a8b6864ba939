"""Following a gateway's events to learn how each conversation's turn ended."""

from dataclasses import dataclass
from typing import Any

from pytest_openclaw.relay.trajectory import text_of
from pytest_openclaw.runtime.driver import Outcome, is_tool_warning


@dataclass
class _Heard:
    reply: str = ""
    last_message: str = ""
    error: str | None = None


class Replies:
    def __init__(self) -> None:
        self.running: dict[str, str] = {}
        """The session of each run that has started and not ended."""
        self._by_session: dict[str, _Heard] = {}

    def expect(self, session: str) -> None:
        self._by_session[session] = _Heard()

    def hear(self, event: str, payload: dict[str, Any]) -> None:
        session, data = payload.get("sessionKey", ""), payload.get("data") or {}
        heard = self._by_session.get(session, _Heard())
        if event == "chat" and payload.get("state") == "final":
            text = text_of((payload.get("message") or {}).get("content"))
            is_notice = is_tool_warning(text) and text.strip() != heard.last_message
            if text and not is_notice:
                heard.reply = text
        elif event == "chat" and payload.get("state") == "aborted":
            self.running.pop(payload.get("runId", ""), None)
        elif event == "agent" and payload.get("stream") == "assistant":
            heard.last_message = text_of(data.get("text")).strip()
        elif event == "agent" and payload.get("stream") == "lifecycle":
            heard.error = str(data.get("error")) if data.get("phase") == "error" else None
            if data.get("phase") == "start" and session:
                self.running[payload.get("runId", "")] = session
            elif data.get("phase") in ("end", "error"):
                self.running.pop(payload.get("runId", ""), None)

    def take(self, session: str, ended: dict[str, Any], *, is_older: bool) -> Outcome:
        """`ended` is the answer to `agent.wait`."""
        heard = self._by_session.pop(session)
        reply = heard.reply or (ended.get("terminalReply") or {}).get("text", "")
        problem = None if ended["status"] == "ok" else str(ended.get("error") or ended["status"])
        if not is_older:
            return Outcome(reply, problem)
        if problem and is_tool_warning(problem):
            problem = None
        # An older one joins all that the model said in a turn, and may call a failed turn ok.
        if heard.last_message and reply.endswith(heard.last_message):
            reply = heard.last_message
        return Outcome(reply, problem or (None if reply else heard.error))
