"""The pages under docs/."""

import re

import yaml

from support.project import CHECKOUT


def headings(text):
    """The anchor that GitHub gives each heading, with the heading's level and position."""
    for found in re.finditer(r"^```(?s:.*?)^```|^(#+) (.*)", text, re.MULTILINE):
        if found[1]:
            anchor = re.sub(r"[^\w -]", "", found[2]).lower().replace(" ", "-")
            yield anchor, len(found[1]), found.start()


def page(name):
    """A page's text or, for `page.md#anchor`, that of one section with its subsections."""
    file, _, anchor = name.partition("#")
    text = (CHECKOUT / "docs" / file).read_text()
    if not anchor:
        return text
    [(level, start)] = [(level, at) for one, level, at in headings(text) if one == anchor]
    ends = (at for _, other, at in headings(text) if at > start and other <= level)
    return text[start : next(ends, None)]


def examples(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    assert found, f"{name} has no {language} example"
    return found


def workflow_steps(name):
    """The script of each named step."""
    jobs = yaml.safe_load((CHECKOUT / "examples/workflows" / name).read_text())["jobs"]
    steps = [step for job in jobs.values() for step in job["steps"]]
    return {step["name"]: step["run"] for step in steps if {"name", "run"} <= step.keys()}
