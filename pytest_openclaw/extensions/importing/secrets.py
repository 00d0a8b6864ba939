"""Telling an installation's secrets from the rest, by their names, shapes and known values."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import read_bytes
from pytest_openclaw.core.secrets import MASK, Secrets, looks_secret
from pytest_openclaw.core.text import block, decode, encoding_of, parse_json
from pytest_openclaw.extensions.importing.installation import (
    VARIABLE,
    Installation,
    read_dotenv,
    texts,
)
from pytest_openclaw.extensions.importing.scanner import (
    CODE,
    find_secrets,
    is_placeholder,
    secrets_in_command,
    text_of_document,
    texts_in,
)
from pytest_openclaw.grading.documents import kind_of

_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".git-credentials"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.kdbx", "id_rsa*", "id_ecdsa*", "id_ed25519*"),
    *(".ssh", ".aws", ".gnupg", ".kube", "secrets", ".secrets", "credentials", ".credentials"),
    *("secrets.*", "*credentials*.json", "client_secret*.json", "service*account*.json"),
    *("token.*", "tokens.json", "cookies.txt", "cookies.json", "auth.json", "auth-profiles.json"),
    *("oauth*.json", "openclaw.json*", ".pgpass", ".my.cnf", ".htpasswd"),
    *("*.ppk", "*.jks", "*.1pux", "*.ovpn", "bitwarden_export*", "rclone.conf", ".password-store"),
)
_NAMED_FOR_A_SECRET = re.compile(
    r"(.*[ ._-])?(api[ _-]?keys?|(secret|private|access)[ _-]?key|token|secrets?|credentials"
    r"|passwords?|logins|(recovery|backup)[ _-]?codes)([ _-]?(export|backup|old|[\d()-]+))*"
    r"(\.(txt|md|json|ya?ml|toml|ini|[ct]sv|xml|html|rtf|xlsx?|ods|docx?|pdf|zip))?(\.bak)?"
)
_EXECUTABLE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_CREDENTIAL_FILES = (
    "credentials/*",
    "secrets/*",
    "agents/*/agent/auth*.json",
    "agents/*/agent/models.json",
)
_MAX_FILES_READ = 200

_RANDOM = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}|\b[0-9a-f-]{36}\b"
)
_FLAG_OR_QUERY = re.compile(r"(?:^--|\s--|[?&])([\w-]+)(?:[= ]|$)")
SHORT_SECRET = re.compile(r"password|(^|_)(pin|pw|pwd)$", re.IGNORECASE)
_COUNT_OF_TOKENS = re.compile(r"max[_-]?([a-z]+[_-]?)?tokens?|tokens?[_-]?(limit|budget)", re.I)
_ENDS_LIKE_A_SECRET = re.compile(
    r"((?<!session)(?<!hook)(?<!skill)(?<!main)key|token|secret|pass(word|wd|phrase)?"
    r"|(^|_)pwd?|^authorization|^access|^refresh)$",
    re.IGNORECASE,
)
# To mask one of these wherever it stands would damage the files.
_ORDINARY = re.compile(
    r"[A-Z]?[a-z]{1,19}|[A-Z]+(_[A-Z]+)*|[~.]?/.*|not-needed|ollama-local|lm-studio"
)
_HARMLESS = {("auth", "oauth")}


def is_secret_file(path: str, *, is_folder: bool = False) -> bool:
    """By its name. A skill's pages and folders about secrets, such as api/tokens.md, are not."""
    name, is_a_skills = path.lower().rpartition("/")[2], "skills" in path.split("/")
    if name.endswith((*CODE, ".sh", ".example", ".sample", ".template")):
        return False
    if any(fnmatchcase(name, pattern) for pattern in _SECRET_FILES):
        return not (is_a_skills and name.endswith(".md"))
    is_about_them = is_a_skills and (is_folder or name.endswith(".md"))
    return not is_about_them and bool(_NAMED_FOR_A_SECRET.fullmatch(name))


def is_text(data: bytes) -> bool:
    return "\0" not in decode(data) and not kind_of(data)  # A PDF may be all in ASCII.


def edited(data: bytes, change: Callable[[str], str]) -> bytes:
    """Every other byte of a text file is kept, whatever its encoding and line ends."""
    encoding = encoding_of(data)
    codec = encoding, "surrogateescape" if encoding == "utf-8" else "replace"
    text = data.decode(*codec)
    return data if (changed := change(text)) == text else changed.encode(*codec)


def holds_a_credential(name: str) -> bool:
    """Whether a setting of this name is a key or a password, and nothing else."""
    return bool(_ENDS_LIKE_A_SECRET.search(name) or SHORT_SECRET.search(name))


def names_a_secret(name: str) -> bool:
    return looks_secret(_COUNT_OF_TOKENS.sub("", name), "")


def is_secret(name: str, value: str) -> bool:
    """For a setting or a variable, where anything that looks random is taken for a key."""
    if not value or (name, value) in _HARMLESS:
        return False
    is_named = any(map(names_a_secret, [name, *_FLAG_OR_QUERY.findall(value)]))
    is_shaped = find_secrets(value) or _RANDOM.search(value)
    return is_named or bool(is_shaped or SHORT_SECRET.search(name))


def secrets_in_arguments(server: Any) -> list[str]:
    """The secrets on an MCP server's command line."""
    words = [str(block(server).get("command", "")), *texts(server, "args")]
    return list(secrets_in_command(_COUNT_OF_TOKENS.sub("count", " ".join(words))))


def masked_command(words: list[str]) -> list[str]:
    """An option and its secret may be two words, of which neither shows what it is."""
    for secret in secrets_in_arguments({"args": words}):
        if not is_placeholder(secret := secret.strip("'\"")):
            whole = re.compile(rf"(?:(?<![\w-])|(?<=-p)){re.escape(secret)}(?![\w-])")
            words = [whole.sub(MASK, word) for word in words]
    return words


class SecretFinder:
    """Knows an installation's secrets, to find them where they were pasted."""

    def __init__(self, installation: Installation | None) -> None:
        self._known = Secrets()
        if not installation:
            return
        self._learn(installation.stored.credentials, even_unnamed=True)
        config, state = installation.config, installation.state
        self._learn(config)
        self._learn(installation.variables, even_unnamed=True)
        for skill in block(config, "skills", "entries").values():
            self._learn(block(skill), even_unnamed=True)
        for server in block(config, "mcp", "servers").values():
            self._learn([block(server, "env"), block(server, "headers")], even_unnamed=True)
            self._add(secrets_in_arguments(server))
        for path in state.iterdir():
            if is_secret_file(path.name) and not path.name.startswith("openclaw.json"):
                self._learn_from_file(path)
        for pattern in _CREDENTIAL_FILES:
            for path in islice(state.glob(pattern), _MAX_FILES_READ):
                self._learn_from_file(path)

    def learn_from(self, path: Path) -> None:
        """Learns the values in a file or a folder that is left out as a secret."""
        for one in (path, *islice(path.rglob("*"), _MAX_FILES_READ)):
            if not one.is_symlink():
                self._learn_from_file(one)

    def has_known_secret(self, data: bytes) -> bool:
        return self._known.scrub_bytes(data) != data

    def is_in_binary(self, data: bytes, file_name: str) -> bool:
        """A compiled program is full of labels such as "password:", so only known values count."""
        if self.masked(document := text_of_document(data), "document.tsv") != document:
            return True
        texts = () if data.startswith(_EXECUTABLE) else texts_in(data, file_name)
        return self.has_known_secret(data) or any(self.masked(text) != text for text in texts)

    def masked_file(self, name: str, data: bytes) -> bytes | None:
        """None for a binary file that holds a secret."""
        if not is_text(data):
            return None if self.is_in_binary(data, name) else data
        return edited(data, lambda text: self.masked(text, name))

    def masked(self, text: str, file_name: str = "") -> str:
        text, parts, done = self._known.scrub(text), [], 0
        for start, end in find_secrets(text, file_name):
            if start >= done:
                parts += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def _learn_from_file(self, path: Path) -> None:
        with suppress(InputError, ValueError, OSError, RecursionError):
            if not path.is_file():
                return
            text = decode(read_bytes(path)).strip()
            if path.suffix == ".json":
                self._learn(parse_json(text), even_unnamed=True)
            elif "env" in path.name:
                self._learn(read_dotenv(path), even_unnamed=True)
            elif path.name == ".pgpass":
                self._add(line.rpartition(":")[2] for line in text.splitlines())
            else:
                self._learn({"secret": text} if len(text.split()) == 1 else {})
                self._add(text[start:end] for start, end in find_secrets(text, path.name))

    def _learn(self, data: Any, *, even_unnamed: bool = False) -> None:
        """`even_unnamed` is for places where a random text is more often a key than an id."""
        found, values = [], []
        for name, value in leaves(data):
            is_random = even_unnamed and _RANDOM.search(value) and len(value.split()) == 1
            if _ENDS_LIKE_A_SECRET.search(name) or (is_random and not name.lower().endswith("id")):
                found += [value, value.removeprefix("Bearer ")]
            values.append(value)
        text = "\n".join(values)
        self._add([*found, *(text[start:end] for start, end in find_secrets(text))])

    def _add(self, values: Iterable[str]) -> None:
        if rare := [
            one
            for one in values
            if not (VARIABLE.search(one) or _ORDINARY.fullmatch(one) or is_placeholder(one))
        ]:
            self._known.add(*rare)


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
