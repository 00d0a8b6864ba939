"""A small skill with evals, for tests that start no OpenClaw."""

import json
import subprocess

SKILL_MD = """---
name: jam
description: Makes jam.
---
Weigh the fruit before anything else.
Boil it with as much sugar again.
"""
EVAL = {"id": 1, "prompt": "Please make some plum jam.", "assertions": ["It is jam."]}


def write_skill(project, *evals, folder="jam", text=SKILL_MD):
    content = {"skill_name": "jam", "evals": evals or [EVAL]}
    project.write(f"{folder}/evals/evals.json", json.dumps(content, indent=1))
    return project.write(f"{folder}/SKILL.md", text).parent


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def commit(folder):
    for words in (["init", "-b", "main"], ["add", "-f", "."], ["commit", "-m", "Version"]):
        git(folder, *words)
