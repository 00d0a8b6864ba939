"""Trees as .tar.gz files that are safe to unpack.

Links that leave the workspace and omitted entries are stored as empty files with a header that
says what they were.
"""

import gzip
import io
import tarfile

from pytest_openclaw.workspace.tree import FOLDER, Entry, Tree, is_inner_path, resolve

_KIND = "PYTEST_OPENCLAW.kind"
_NOTE = "PYTEST_OPENCLAW.note"


def pack(tree: Tree) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=3) as archive:
        for path, entry in sorted(tree.items()):
            member = tarfile.TarInfo(path)
            member.size = len(entry.data)
            member.mode = 0o755 if entry.executable or entry.kind == "folder" else 0o644
            if entry.kind == "folder":
                member.type = tarfile.DIRTYPE
            elif entry.kind == "link" and resolve(tree, path) is not None:
                member.type, member.linkname = tarfile.SYMTYPE, entry.note
            elif entry.kind != "file":
                member.pax_headers = {_KIND: entry.kind, _NOTE: entry.note}
            archive.addfile(member, io.BytesIO(entry.data))
    return packed.getvalue()


def unpack(packed: bytes) -> Tree:
    tree = {}
    # Unzipped first: tarfile stops reading before the checksum, and would miss damage.
    with tarfile.open(fileobj=io.BytesIO(gzip.decompress(packed)), mode="r:") as archive:
        for member in archive:
            if not is_inner_path(member.name):
                raise tarfile.TarError(f"{member.name!r} is not inside the workspace")
            if member.isdir():
                tree[member.name] = FOLDER
            elif member.issym():
                tree[member.name] = Entry("link", note=member.linkname)
            elif kind := member.pax_headers.get(_KIND):
                note = member.pax_headers.get(_NOTE, "")
                tree[member.name] = Entry("link" if kind == "link" else "omitted", note=note)
            elif content := archive.extractfile(member):
                tree[member.name] = Entry("file", content.read(), bool(member.mode & 0o100))
    return tree
