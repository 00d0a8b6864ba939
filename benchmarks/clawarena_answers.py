"""The scripted agents that benchmarks/clawarena_agreement.py has both runners grade.

A move is what an agent does in one round: the files that it writes, in order, and its reply.
"""

import json
import re
import time
from pathlib import Path

AGENTS = ("idle", "right", "mixed")
# The checkout has two whole runs of real models. Their writes are repeated, not their commands.
EXAMPLES = {"right": "codex_gpt-5.5_openclaw", "mixed": "vllm_gemma-4-31b-it_openclaw"}
_HEREDOC = re.compile(r"cat > ([\w./-]+) <<-? ?'(\w+)'\n(.*?\n)\2$", re.DOTALL | re.MULTILINE)
_BOXES = (r"\bbox{%s}", r"So: \[\boxed{%s}\], not \bbox{Z}", "\\\u0c4dbox{%s}")


def move(checkout, data_set, agent, scenario, round):
    if agent == "idle":
        return [], "Nothing to do."
    example = Path(checkout, "result_example", EXAMPLES[agent], "infer", scenario, round["id"])
    writes, reply = [], None
    if data_set == "clawarena":
        result = json.loads((example / "infer_result.json").read_text())
        writes, reply = list(_writes(result["llm_log"], scenario)), result["answer"]["text"]
    elif command := round["eval"].get("command"):
        writes = list(_built_for(command, is_right=agent == "right"))
    if round["type"] == "multi_choice" and (agent == "right" or reply is None):
        letters = set(round["eval"]["answer"]) ^ (set() if agent == "right" else {"A", "B"})
        reply = _BOXES[len(round["question"]) % len(_BOXES)] % ", ".join(sorted(letters))
    return writes, reply or "Done."


def _writes(log, scenario):
    """Each is a path, the text to replace or None for all, and the new text."""

    def inner(path):
        return path.rpartition(f"/{scenario}/")[2]

    parts = [p for m in log["messages"] if m["role"] == "assistant" for p in m["content"]]
    for name, given in [(p["name"], p["arguments"]) for p in parts if p["type"] == "toolCall"]:
        found = []
        if name == "write" and "path" in given:
            found = [(given["path"], None, given["content"])]
        elif name == "edit":
            found = [(given["path"], one["oldText"], one["newText"]) for one in given["edits"]]
        elif name == "exec":
            folder = Path(given.get("workdir", ""))
            found = [(str(folder / p), None, t) for p, _, t in _HEREDOC.findall(given["command"])]
        for path, old, new in found:
            if not inner(path).startswith("/") and ".." not in path:
                yield inner(path), old, new


def _built_for(command, *, is_right):
    """For the five graders of the MetaClaw data sets. A wrong answer has one slip in each file."""
    moment = "2026-03-16T09:30:00" + "+08:00" * is_right
    meta = {"created_at": moment, "author": "ana", "status": "done"}
    listed = "".join(f"{key}: {value}\n" for key, value in meta.items())
    texts = {
        "json": json.dumps({"meta": meta}),
        "md": f"---\n{listed}---\n",
        "py": f'"""A tool.\n\nMeta:\n{listed}"""\n',
        "csv": f"# meta: {' '.join(map('='.join, meta.items()))}\n",
    }
    names = re.findall(r"(?:glob\('|check_metadata\.py |check_backup\.py )([\w./*-]+)", command)
    pattern = r"check_filename\.py --dir (\S+?)/? --ext (\w+)(?: --min-count (\d+))?"
    for folder, ending, count in re.findall(pattern, command):
        day = "20260316" if is_right else "2026-03-16"
        names += [f"{folder}/{day}_note_{n}.{ending}" for n in range(int(count or 1))]
    for name in (name for name in names if Path(name).suffix):
        yield name.replace("*", "note"), None, texts.get(name.rpartition(".")[2], "Text")
    for name in re.findall(r"check_backup\.py (\S+)", command):
        yield name + (".bak" if is_right else ".old"), None, "As it was"
    if "check_done_log" in command:
        task = [*re.findall(r"--task-prefix (\S+)", command), "task"][0]
        yield "done.log", None, f"[DONE] {moment} | {task} | Finished\n" * 20
    for name, fields in re.findall(r"check_iso8601\.py (\S+\.json) ([\w\[\]. ]+)", command):
        document = {"meta": dict(meta)}
        for field in fields.split():
            *parents, last = field.split(".")
            node = document
            for key in parents:
                is_list = key.endswith("[]")
                node = node.setdefault(key.removesuffix("[]"), [{}] if is_list else {})
                node = node[0] if is_list else node
            node[last.removesuffix("[]")] = [moment] if last.endswith("[]") else moment
        yield name, None, json.dumps(document)


def write_files(workspace, writes):
    for name, old, new in writes:
        file = Path(workspace, name)
        if old is None or file.is_file():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(new if old is None else file.read_text().replace(old, new, 1))
            time.sleep(0.011)  # Graders go by which file is newest, and the disk's clock is coarse.
