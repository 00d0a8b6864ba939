"""Telling an installation's secrets from the rest, by their names, shapes and known values."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.importing.installation import VARIABLE, Installation, read_dotenv
from pytest_openclaw.inputs.document import read_bytes
from pytest_openclaw.secrets import MASK, Secrets, looks_secret
from pytest_openclaw.text import decode, parse_json

_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".git-credentials"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.kdbx", "id_rsa*", "id_ecdsa*", "id_ed25519*"),
    *(".ssh", ".aws", ".gnupg", ".kube", "secrets", ".secrets", "credentials", ".credentials"),
    *("secrets.*", "*credentials*.json", "client_secret*.json", "service*account*.json"),
    *(
        "token.*",
        "tokens.json",
        "*[_-]token.json",
        "cookies.txt",
        "cookies.json",
        "auth.json",
        "auth-profiles.json",
    ),
    *("oauth*.json", "openclaw.json*"),
)
_CODE = (".py", ".js", ".mjs", ".ts", ".sh")

# Keys that say what they are, wherever they stand.
_SHAPED = re.compile(
    r"(?<![\w-])(?=[\w-]*\d)(?:(?:sk|pplx|tvly|xai|xox[a-z]|xapp|glpat|fc)-[\w-]{20,}"
    r"|(?:gh[opsur]|github_pat|gsk|hf|npm|ntn|[sr]k_live)_\w{20,}|AIza[\w-]{30,}"
    r"|\d{8,}:AA[\w-]{30,})|\bAKIA[A-Z0-9]{16}\b|\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]{40,}-----END [A-Z ]*PRIVATE KEY-----",
    re.ASCII,
)
# Letters and digits that are given as a key or a password, and not the name of one in code.
_ASSIGNED = re.compile(
    r"""((?:(?:api[_ -]?key|token|secret|password|passwd)["'`*]{0,3}[ \t]?[:=]|\bBearer)"""
    r"""[ \t"'`*]*)"""
    r"(?![\w.]*[(\[])(?=[\w+/=!@#%-]*\d)[\w+/=!@#%-]{10,}(?:\.[\w+/=-]+)*"
    r"|(://[^/\s:@]+:)[^/\s@${<]{4,}(?=@)",
    re.ASCII | re.IGNORECASE,
)
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}|\b[0-9a-f-]{36}\b")
_FLAG_OR_QUERY = re.compile(r"(?:^--|\s--|[?&])([\w-]+)(?:[= ]|$)")
SHORT_SECRET = re.compile(r"password|(^|_)(pin|pw|pwd)$", re.IGNORECASE)
_PATH_OR_NAME = re.compile(r"[~.]?/.*|[A-Z]+(_[A-Z]+)+")
_HARMLESS = {("auth", "oauth")}


def is_secret_file(name: str) -> bool:
    name = name.lower()
    is_public = name.endswith((*_CODE, ".example", ".sample"))
    return not is_public and any(fnmatchcase(name, pattern) for pattern in _SECRET_FILES)


def is_secret(name: str, value: str) -> bool:
    """For a setting or a variable, where anything that looks random is taken for a key."""
    if not value or (name, value) in _HARMLESS:
        return False
    carried = any(looks_secret(flag, "") for flag in _FLAG_OR_QUERY.findall(value))
    is_shaped = _SHAPED.search(value) or _ASSIGNED.search(value) or _RANDOM.search(value)
    return looks_secret(name, value) or carried or bool(is_shaped or SHORT_SECRET.search(name))


class Finder:
    """Knows an installation's secrets, to find them where they were pasted."""

    def __init__(self, installation: Installation) -> None:
        self._known = Secrets()
        self._learn(installation.config)
        for pattern in (".env", "*.json", "credentials/*.json", "agents/*/agent/auth*.json"):
            for path in installation.state.glob(pattern):
                if path.parent != installation.state or is_secret_file(path.name):
                    self.learn_from(path)

    def learn_from(self, path: Path) -> None:
        with suppress(InputError, ValueError, OSError):
            if path.suffix == ".json":
                self._learn(parse_json(decode(read_bytes(path))))
            elif "env" in path.name:
                variables = read_dotenv(path).items()
                self._known.add(*(value for name, value in variables if is_secret(name, value)))

    def holds_one(self, data: bytes) -> bool:
        return self._known.scrub_bytes(data) != data

    def masked(self, text: str) -> str:
        text = _SHAPED.sub(MASK, self._known.scrub(text))
        return _ASSIGNED.sub(lambda found: f"{found[1] or found[2]}{MASK}", text)

    def _learn(self, data: Any) -> None:
        for name, value in leaves(data):
            # Narrower than is_secret: to mask an id or a path all over would damage the files.
            is_named = looks_secret(name, value) or name in ("access", "refresh")
            if is_named and not (VARIABLE.search(value) or _PATH_OR_NAME.fullmatch(value)):
                self._known.add(value, value.removeprefix("Bearer "))


def leaves(data: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text, with the key that it stands under."""
    if isinstance(data, str):
        yield name, data
    elif isinstance(data, dict):
        for key, item in data.items():
            yield from leaves(item, key)
    elif isinstance(data, list):
        for item in data:
            yield from leaves(item, name)
