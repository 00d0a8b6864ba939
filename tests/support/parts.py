"""Hooks for tests."""

import json

PLAIN_HANDLER = "export default () => {};\n"


def write_hook(skill, name, events, source=PLAIN_HANDLER, *, file="handler.js", more=None, **files):
    metadata = json.dumps({"openclaw": {"events": events, **(more or {})}})
    files |= {"HOOK.md": f"---\nname: {name}\nmetadata: {metadata}\n---\n", file: source}
    for path, content in files.items():
        (target := skill / "hooks" / name / path).parent.mkdir(parents=True, exist_ok=True)
        target.write_text(content)
