"""What OpenClaw keeps outside its config: jobs, approvals, pairings, chats' names and keys.

Each was a JSON file before it moved into a database, in one version or another.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_bytes
from pytest_openclaw.core.text import block, decode, parse_json, parse_json5
from pytest_openclaw.extensions.importing.database import read_database, rows

_LABEL = re.compile(r"(.+?)(?: \(@\w+\))? id:(-?\d+)")


@dataclass
class StoredState:
    """The parts of a state folder that shape what its agents do."""

    jobs: list[dict[str, Any]] = field(default_factory=list)
    checklists: dict[str, str] = field(default_factory=dict)
    """Each heartbeat's, by the id of its agent."""
    approvals: Mapping[str, Any] = field(default_factory=dict)
    paired: dict[str, list[str]] = field(default_factory=dict)
    """The people who were approved for private chats, by the id of the Telegram account."""
    titles: dict[str, str] = field(default_factory=dict)
    """The names of people and groups, by their Telegram ids."""
    credentials: list[Any] = field(default_factory=list, repr=False)

    @classmethod
    def read(cls, state: Path) -> Self:
        stored = cls()
        stored._read_files(state)
        if (shared := state / "state/openclaw.sqlite").exists():
            stored._read_shared(shared)
        for path in sorted(state.glob("agents/*/agent/openclaw-agent.sqlite")):
            stored._read_agents(path)
        return stored

    def _read_files(self, state: Path) -> None:
        jobs = _read_json(state / "cron/jobs.json")
        listed = jobs if isinstance(jobs, list) else block(jobs).get("jobs")
        self.jobs = [dict(block(one)) for one in listed] if isinstance(listed, list) else []
        self.approvals = block(_read_json(state / "exec-approvals.json"))
        for path in sorted(state.glob("credentials/telegram*-allowFrom.json")):
            account = path.name.removeprefix("telegram").removesuffix("-allowFrom.json")
            if isinstance(people := block(_read_json(path)).get("allowFrom"), list):
                self.paired.setdefault(account[1:] or "default", []).extend(map(str, people))
        for path in sorted(state.glob("agents/*/sessions/sessions.json")):
            for session in block(_read_json(path)).values():
                self._note_title(session)

    def _read_shared(self, path: Path) -> None:
        with read_database(path) as database:
            jobs = {row["job_id"]: row["job_json"] for row in rows(database, "cron_jobs")}
            by_id = {id: dict(block(_parsed(text, path))) for id, text in jobs.items()}
            self.jobs = list(by_id.values()) or self.jobs
            for row in rows(database, "cron_job_scratch"):
                kind, _, agent = str(by_id.get(row["job_id"], {}).get("declarationKey")).partition(
                    ":"
                )
                if kind == "heartbeat" and row["content"]:
                    self.checklists[agent] = row["content"]
            for row in rows(database, "exec_approvals_config"):
                self.approvals = block(_parsed(row["raw_json"], path))
            for row in rows(database, "channel_pairing_allow_entries"):
                if row["channel_key"] == "telegram":
                    self.paired.setdefault(row["account_id"], []).append(row["entry"])
            for row in rows(database, "secret_store_entries"):
                self.credentials.append({row["name"]: row["value"]})
            for row in rows(database, "mcp_oauth_stores"):
                self.credentials.append(_parsed(row["store_json"], path))
            for row in rows(database, "config_machine_state"):
                if row["state_key"].lower().startswith("auth"):
                    self.credentials.append(_parsed(row["value_json"], path))

    def _read_agents(self, path: Path) -> None:
        with read_database(path) as database:
            for row in rows(database, "session_nodes"):
                self._note_title(_parsed(row["entry_json"], path))
            for row in rows(database, "auth_profile_store"):
                self.credentials.append(_parsed(row["store_json"], path))

    def _note_title(self, session: Any) -> None:
        origin = block(session, "delivery", "origin") or block(session, "origin")
        label = _LABEL.match(str(origin.get("label")))
        if label and origin.get("provider") == "telegram":
            self.titles[label[2]] = label[1]


def _read_json(path: Path) -> Any:
    if not path.exists():
        return None
    return _parsed(decode(read_bytes(path, is_limited=False)), path)


def _parsed(text: str, path: Path) -> Any:
    for parse in (parse_json, parse_json5):  # People edit some of the files by hand.
        try:
            return parse(text)
        except (ValueError, TypeError, RecursionError):
            continue
    problem = "this is damaged: it holds what is not valid JSON. Run `openclaw doctor`."
    raise InputError(located(path, None, problem))
