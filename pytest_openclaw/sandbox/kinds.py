"""The built-in kinds of sandbox, and finding a kind by its name."""

from collections.abc import Iterable

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import quoted, suggestion
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.docker import DockerBackend
from pytest_openclaw.sandbox.local import LocalBackend

DEFAULT: type[Backend] = DockerBackend
FALLBACK: type[Backend] = LocalBackend
"""For scripted trials, when no kind was named and the default is unavailable."""
BUILT_IN = (DEFAULT, FALLBACK)


def find_kind(name: str | None, kinds: Iterable[type[Backend]] = BUILT_IN) -> type[Backend]:
    """None names the default."""
    by_name: dict[str, type[Backend]] = {}
    for kind in kinds:
        if not (isinstance(kind, type) and issubclass(kind, Backend) and hasattr(kind, "kind")):
            raise InputError(f"The sandbox {kind!r} should be a subclass of Backend with a `kind`.")
        # Records tell sandboxes apart by this name alone.
        if (other := by_name.setdefault(kind.kind, kind)) is not kind:
            raise InputError(
                f"The sandboxes {other.__name__} and {kind.__name__} are both named "
                f"{kind.kind}. Give each its own `kind`."
            )
    if found := by_name.get(name or DEFAULT.kind):
        return found
    hint = suggestion(str(name), by_name) or f" The sandboxes are: {', '.join(sorted(by_name))}."
    raise InputError(f"There is no sandbox {quoted(str(name))}.{hint}")
