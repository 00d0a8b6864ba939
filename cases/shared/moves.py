"""Moves for the references that a variant.py computes."""

import json
import shlex


def read(*paths: str) -> dict:
    return _run([f"curl -s '{{{{site}}}}{path}'" for path in paths])


def recall(words: str) -> dict:
    return {"sessions_search": {"query": words}}


def write(*requests: tuple[str, dict]) -> dict:
    """Each is a line such as `PATCH /api/members/3`, and the fields to send."""
    commands = []
    for line, fields in requests:
        method, path = line.split()
        commands.append(
            f"curl -s -X {method} {{{{site}}}}{path} -d {shlex.quote(json.dumps(fields))}"
        )
    return _run(commands)


def mail(to: str, subject: str, body: str) -> tuple[str, dict]:
    return "POST /mail/messages", {"to": to, "subject": subject, "body": body}


def _run(commands: list[str]) -> dict:
    return {"exec": {"command": "\n".join(commands)}}
