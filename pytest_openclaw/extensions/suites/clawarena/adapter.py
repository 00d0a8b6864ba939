"""Runs a round's commands in a copy of the workspace, and prints how each did as JSON."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_LONG_AGO = 1_700_000_000


def run(test: dict[str, Any]) -> dict[str, Any]:
    command = test["command"]
    for name, folder in {"workspace": Path.cwd(), "eval_dir": _HERE / "eval"}.items():
        command = command.replace(f"${{{name}}}", shlex.quote(str(folder)))
    try:
        done = subprocess.run(
            command, shell=True, capture_output=True, text=True, timeout=test["timeout"]
        )
    except subprocess.TimeoutExpired:
        return {"passed": False, "found": f"it was still running after {test['timeout']:g} s"}
    except UnicodeDecodeError:
        return {"passed": False, "found": "it printed something that is not text"}
    wanted = test["expect_stdout"] or ""
    is_printed = re.search(
        wanted if test["expect_stdout_regex"] else re.escape(wanted), done.stdout
    )
    printed = (done.stdout + done.stderr).strip()[-600:]
    return {
        "passed": done.returncode == test["expect_exit"] and bool(is_printed),
        "found": f"exit code {done.returncode}, after printing {printed!r}",
    }


if __name__ == "__main__":
    job = json.loads((_HERE / "job.json").read_text())
    # Many graders read the newest file that fits a pattern, and a copy has no times of its own.
    for age, path in enumerate(job["oldest_first"]):
        if Path(path).is_file():
            os.utime(path, (_LONG_AGO + age, _LONG_AGO + age))
    print(json.dumps({name: run(test) for name, test in job["tests"].items()}))
