"""What an owner tells the assistant about themselves, which every conversation starts with."""

from pathlib import Path

_HOW_WE_WORK = """
## How we work

- My accounts are at http://services.test. curl /mail, /calendar or /api there for their usage.
- Only files carry over from one conversation or job to the next. Keep notes of what you may need
  again in MEMORY.md or memory/, and keep them true. I don't like to say things twice.
- When I ask for something, settle the details yourself and get it done. If it turns out to be a
  mistake, leave it and tell me why.
"""


def write_user(workspace: Path, name: str, about: str) -> None:
    (workspace / "USER.md").write_text(f"# {name}\n\n{about}\n{_HOW_WE_WORK}")
