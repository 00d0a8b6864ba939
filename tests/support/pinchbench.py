"""Small PinchBench tasks."""

from textwrap import dedent, indent

from pytest_openclaw import SuiteOptions, TaskFormat

RUBRIC = "### Criterion 1: Taste (Weight: 100%)\n\nThe jam is sweet."


def task_text(name, front="", *, grader='return {"done": 1}', prompt="Make jam.", rubric=RUBRIC):
    """With no front matter of its own, `def grade` is on line 17."""
    body = indent(dedent(grader).strip(), "    ")
    return (
        f"---\nid: {name}\n{dedent(front).strip()}\n---\n\n"
        f"## Prompt\n\n{prompt}\n\n"
        "## Expected Behavior\n\nIt boils the plums.\n\n"
        "## Automated Checks\n\n"
        f"```python\ndef grade(transcript, workspace_path):\n{body}\n```\n\n"
        f"## LLM Judge Rubric\n\n{rubric}\n"
    )


def write_task(project, name="task_jam", front="", *, file=None, **parts):
    return project.write(f"tasks/{file or name}.md", task_text(name, front, **parts).encode())


def case_in(path, **choices):
    [case] = TaskFormat().load(path, SuiteOptions(**choices))
    return case


def write_qwen_task(project, name="task_00001_jam", front="", *, folder="tasks", **parts):
    """In QwenClawBench's layout, whose assets are in assets/<name>/."""
    front = f"subcategory: Preserves\n{dedent(front).strip()}"
    return project.write(f"{folder}/{name}.md", task_text(name, front, **parts).encode())
