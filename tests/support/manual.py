"""The pages under docs/."""

import re

import yaml

from support.project import CHECKOUT


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


def examples(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    assert found, f"{name} has no {language} example"
    return found


def workflow_steps(name):
    """The script of each named step."""
    jobs = yaml.safe_load((CHECKOUT / "examples/workflows" / name).read_text())["jobs"]
    steps = [step for job in jobs.values() for step in job["steps"]]
    return {step["name"]: step["run"] for step in steps if {"name", "run"} <= step.keys()}
