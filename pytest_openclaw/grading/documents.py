"""The text and images in the Word, Excel, PDF and image files that an agent left."""

import hashlib
import io
import os
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import parse_json
from pytest_openclaw.core.workspace import (
    FOLDER,
    MAX_FILE_BYTES,
    UNREADABLE,
    Entry,
    Tree,
    changed_paths,
)
from pytest_openclaw.grading import document_reader

_HELD_A_SECRET = f"{UNREADABLE}, since it held a secret and was not stored"
_MAX_FILES = 50
_MAX_KILLED_READERS = 2
_MAX_WAIT_SECONDS = document_reader.MAX_CPU_SECONDS * 10
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0{4}|II\*\0|MM\0\*", re.S)
_CACHE = re.compile(
    r"(^|/)(__pycache__|node_modules|site-packages|\.?venv|\.git|\.npm|\.(\w+_)?cache)/"
    r"|\.pyc$|(^|/)\.DS_Store$"
)


class Document(BaseModel, frozen=True):
    """The text and images that were read from one file."""

    kind: str
    text: str = ""
    is_whole: bool = True
    images: tuple[str, ...] = ()
    """Data URLs: of an image itself, a PDF's pages or a Word file's pictures."""
    image_count: int = 0
    """How many it has, whether or not they are in `images`."""
    problem: str | None = None
    """Why it was not read."""


def is_cache(path: str) -> bool:
    """Whether tools leave such a file of their own accord."""
    return bool(_CACHE.search(path))


def kind_of(data: bytes) -> str | None:
    """By the content, since a name can be anything."""
    if data.startswith(b"PK\x03\x04"):
        return "docx" if b"word/document" in data else "xlsx" if b"xl/workbook" in data else None
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf"
    return "image" if _IMAGE.match(data) and b"\0" in data else None


def read_documents(files: Mapping[str, bytes], max_images: int) -> dict[str, Document]:
    """Those of the files that are documents or images. The first get the time and the images."""
    documents: dict[str, Document] = {}
    started = killed = 0
    for path, data in files.items():
        if not (kind := kind_of(data)):
            continue
        if kind == "image" and not max_images:
            document = Document(kind=kind, image_count=1)
        elif started == _MAX_FILES or killed == _MAX_KILLED_READERS:
            document = Document(kind=kind, problem="the files before it took all the time")
        elif read := _read(kind, data, max_images):
            document, started = read, started + 1
        else:
            document, killed = Document(kind=kind, problem="it takes too long to read"), killed + 1
        documents[path] = document
        max_images -= len(document.images)
    return documents


@lru_cache(maxsize=16)
def _read(kind: str, data: bytes, max_images: int) -> Document | None:
    """None when the reader had to be killed."""
    command = [sys.executable, "-P", document_reader.__file__, kind, str(max_images)]
    # It gets none of our keys. openpyxl imports NumPy, whose threads would use up the memory.
    env = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    try:
        done = subprocess.run(
            command, input=data, env=env, capture_output=True, timeout=_MAX_WAIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return None
    if done.returncode < 0:
        return None
    if done.returncode:
        # Only the class of the exception, since its message can quote the file.
        raised = re.findall(rb"^[\w.]*?([A-Z][A-Za-z]{,40})(?::|$)", done.stderr, re.MULTILINE)
        cause = f" ({raised[-1].decode()})" if raised else ""
        return Document(kind=kind, problem=f"it is damaged, locked or too large to read{cause}")
    return Document(kind=kind, **parse_json(done.stdout))


def masked_documents(seed: Tree, workspace: Tree, secrets: Secrets) -> dict[str, str]:
    """The masked text of each changed document that holds a secret, to be stored as probes.

    Masking bytes misses what is compressed, and a later regrade may not know the secret.
    """
    paths = sorted(changed_paths(seed, workspace), key=lambda path: path.count("/"))
    files = {p: workspace[p].data for p in paths if p in workspace and not is_cache(p)}
    return {
        _probe_name(secrets.scrub_bytes(files[path])): masked
        for path, document in read_documents(files, max_images=0).items()
        if (masked := _mask(document.text, secrets)) != document.text
    }


def without_secret_files(evidence: Evidence, secrets: Secrets) -> Evidence:
    """Masked evidence as it is stored: less the files in which a secret could not be masked."""

    def holds_a_secret(data: bytes, masked: Mapping[str, Any]) -> bool:
        is_masked_document = kind_of(data) and _probe_name(data) in masked
        return bool(is_masked_document) or any(secrets.scrub_bytes(x) != x for x in _unpacked(data))

    def stored(tree: Tree) -> Tree:
        files = dict(tree)
        for path in changed_paths(evidence.seed, files):
            data = files.get(path, FOLDER).data
            if holds_a_secret(data, evidence.probes):
                files[path] = Entry("omitted", note=f"{_HELD_A_SECRET} ({_probe_name(data)})")
        return files

    ends = tuple(replace(end, workspace=stored(end.workspace)) for end in evidence.step_ends)
    chats = evidence.chats and evidence.chats.model_copy(deep=True)
    sent = [file for one in (chats.messages if chats else ()) for file in one.files if file.data]
    files = {f"{n}-{file.name}": Entry("file", file.data or b"") for n, file in enumerate(sent)}
    masked = masked_documents({}, files, secrets)
    for file in sent:
        file.data = b"" if holds_a_secret(file.data or b"", masked) else file.data
    return replace(evidence, workspace=stored(evidence.workspace), step_ends=ends, chats=chats)


def text_in_place_of(entry: Entry, probes: Mapping[str, Any]) -> str | None:
    """The masked text of a document that was not stored, since it held a secret."""
    return probes.get(entry.note.removeprefix(f"{_HELD_A_SECRET} (").removesuffix(")"))


def _unpacked(data: bytes) -> Iterator[bytes]:
    """What a gzip or zip file holds, up to a limit. Office files are zip files."""
    room = MAX_FILE_BYTES
    # The libraries raise many kinds of error for a file that is damaged or locked.
    with suppress(Exception):
        if data.startswith(b"\x1f\x8b"):
            yield zlib.decompressobj(wbits=31).decompress(data, room)
        elif data.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            for member in sorted(archive.infolist(), key=lambda one: one.file_size):
                # The other methods cannot be stopped at a size.
                if room and member.compress_type == zipfile.ZIP_DEFLATED:
                    yield (content := archive.open(member).read(room))
                    room -= len(content)


def without_secrets(
    document: Document, data: bytes, probes: Mapping[str, Any], secrets: Secrets
) -> Document:
    """A document with a secret loses its images too, since a page would show it."""
    text = _mask(probes.get(_probe_name(data), document.text), secrets)
    if text == document.text:
        return document
    return document.model_copy(update={"text": text, "images": (), "problem": None})


def _mask(text: str, secrets: Secrets) -> str:
    text = secrets.scrub(text)
    # A page's layout can wrap a long secret over several lines.
    unwrapped = re.sub(r"\s*\n(\[page \d+\]\n)?", "", text)
    return text if (masked := secrets.scrub(unwrapped)) == unwrapped else masked


def _probe_name(data: bytes) -> str:
    return f"document {hashlib.sha256(data).hexdigest()}"
