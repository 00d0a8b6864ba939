"""A hook's files as a trial gets them: with a witness in the handler's place.

OpenClaw logs neither which hooks it loaded nor when it calls one.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from pytest_openclaw.experiments.parts.hook import Hook
from pytest_openclaw.runtime.renewable import RENEWABLE_MARK
from pytest_openclaw.text import parse_json
from pytest_openclaw.workspace.tree import FOLDER, Entry, Tree

_BODY = Path(__file__).with_suffix(".js")

_IMPORT = re.compile(r"""\b(?:from|import)\s*["']([^"'\n]*)["']""")
_EXPORT = re.compile(r"(^|[;}])\s*export\b", re.MULTILINE)
_KEEPS_NOTHING = re.compile(r"(node:)?(fs|fs/promises|path|os|url|util|crypto)")
_OUTLIVES_A_CALL = re.compile(
    r"\b(global|globalThis|require|eval|Function|prototype|void|delete|"
    r"set(Interval|Timeout|Immediate)|watch\w*|create\w+Stream|fetch|WebSocket)\b"
    r"|\bimport\s*\(|\bprocess\b(?!\.env\.\w+\b(?!\s*[?|&+]*=(?!=))|\.cwd\(|\.platform\b)"
)


def is_renewable(hook: Hook) -> bool:
    """Whether a new copy of its module is as good as a new gateway. In doubt, it is not."""
    source = hook.files[hook.handler].text or ""
    return (
        not any(event.startswith("gateway:") for event in hook.events)
        and not _is_commonjs(hook)
        and not _OUTLIVES_A_CALL.search(source)
        and all(_KEEPS_NOTHING.fullmatch(module) for module in _IMPORT.findall(source))
    )


def witnessed_files(hook: Hook, place: str) -> Tree:
    """By their paths in the workspace, in which `place` is the hook's folder."""
    tested = hook.handler.replace(".", ".tested.")
    files = {**hook.files, tested: hook.files[hook.handler]}
    files[hook.handler] = Entry("file", _witness(hook, f"./{tested}").encode())
    if is_renewable(hook):
        files[RENEWABLE_MARK] = Entry("file", hook.key.encode())
    inside = {f"{place}/{path}": entry for path, entry in files.items()}
    return {"hooks": FOLDER, place: FOLDER, **inside}


def _witness(hook: Hook, tested: str) -> str:
    facts = {"name": hook.name, "export": hook.export, "file": tested}
    middle = f"const hook = {json.dumps(facts | {'renewable': is_renewable(hook)})};\n"
    middle += _BODY.read_text(encoding="utf-8")
    file, export = json.dumps(tested), json.dumps(hook.export)
    if _package_type(hook) == "commonjs":
        return (
            f'const fs = require("node:fs"), exported = require({file});\n'
            f"const tested = {{ ...exported, default: exported }};\n{middle}"
            f"module.exports = witnessed;\nmodule.exports.{hook.export} = witnessed;\n"
        )
    return (
        f'import fs from "node:fs";\nimport * as tested from {file};\n{middle}'
        f"export * from {file};\nexport {{ witnessed as {export} }};\n"
    )


def _is_commonjs(hook: Hook) -> bool:
    """Node keeps one copy of such a module, whatever name it is asked for by."""
    return not _EXPORT.search(hook.files[hook.handler].text or "")


def _package_type(hook: Hook) -> object:
    with suppress(LookupError, ValueError, TypeError):
        return parse_json(hook.files["package.json"].text or "")["type"]
    return None
