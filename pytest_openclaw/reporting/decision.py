"""What decides a run as a whole: an experiment's verdict, or a gate."""

from dataclasses import dataclass
from textwrap import indent

from pytest_openclaw.text import markdown_text


@dataclass
class Decision:
    title: str
    lines: list[str]
    fails: bool

    def as_markdown(self) -> str:
        """Set in as code, which no text inside it can end."""
        code = indent("\n".join(self.lines), "    ")
        return f"## {markdown_text(self.title)}\n\n{code}\n"
