"""An option's value that knows where it was written. Light to import."""

from typing import Self


class Written(str):
    origin: str
    """What to call it in an error, such as `pytest.ini:3: openclaw_trials`."""

    @classmethod
    def at(cls, text: str, origin: str) -> Self:
        written = cls(text)
        written.origin = origin
        return written
