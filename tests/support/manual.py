"""The pages under docs/."""

import re

from support.project import CHECKOUT


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


def examples(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    assert found, f"{name} has no {language} example"
    return found
