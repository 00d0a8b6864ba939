"""Many runs of pytest over the same warm gateways, and a model that does as a skill tells it."""

import io
import json
import re
import shutil
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from datetime import datetime

import pytest

from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.extensions.experiments.layout import results_home
from pytest_openclaw.openclaw.pool import InstancePool
from pytest_openclaw.run.backends import Backends
from support.project import CHECKOUT, Project, Result
from support.provider import JUDGE, KEY, Provider, answer, shell, use, user_text

EXAMPLE = CHECKOUT / "examples" / "expense-log"
MODEL = "acme/bookkeeper"
_CATEGORIES = {"lunch": "food", "RAIL": "travel", "plasters": "health", "lamp": "home"}
_OPTIONS = (
    *(
        "-p",
        "openclaw",
        "--disable-plugin-autoload",
        "--assert=plain",
        "-s",
        "--junitxml=junit.xml",
    ),
    *("-p", "no:unraisableexception", "--openclaw-sandbox=local", "--openclaw-isolation=reuse"),
)


class _KeptPool(InstancePool):
    """Outlives a run. Which trials may share a gateway is still the product's to decide."""

    async def end_all(self):
        pass


class Lab(Project):
    """A project that holds a copy of the example skill, and whose runs are made in this process."""

    def __init__(self, path, provider, pool, backends):
        super().__init__(path, {})
        self.provider, self._pool, self._backends = provider, pool, backends
        self.write("pytest.ini", "[pytest]")
        self.skill = shutil.copytree(EXAMPLE, path / EXAMPLE.name)

    @property
    def live(self):
        return ["--model", MODEL, *self.provider.options]

    def run(self, *args):
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as output:
            patch.chdir(self.path)
            patch.setenv("OPENROUTER_API_KEY", KEY)
            patch.setenv("PYTEST_CURRENT_TEST", "")  # The inner run would remove the outer's.
            patch.setattr("pytest_openclaw.run.run.InstancePool", lambda **_: self._pool)
            patch.setattr("pytest_openclaw.run.run.Backends", lambda *_, **__: self._backends)
            with redirect_stderr(output):
                code = pytest.main([*_OPTIONS, *map(str, args)])
            patch.setenv("PYTEST_CURRENT_TEST", "")
        print(output.getvalue())  # Shown when the test fails.
        results, junit = self.path / "openclaw-results", self.path / "junit.xml"
        return Result(code, output.getvalue(), results, junit)

    def benchmark(self):
        """That of the latest iteration."""
        files = results_home(self.skill).glob("iteration-*/benchmark.json")
        latest = max(files, key=lambda file: int(file.parent.name.rpartition("-")[2]))
        return json.loads(latest.read_text())


@contextmanager
def warm_gateways():
    """Gives a function that makes a Lab in a folder."""
    pool, backends = _KeptPool(), Backends(print)
    with Provider() as provider:

        def make_lab(path):
            provider.requests.clear()
            provider.add(MODEL, bookkeeper)
            provider.add(JUDGE, literal_judge)
            return Lab(path, provider, pool, backends)

        try:
            yield make_lab
        finally:
            wait_for(InstancePool.end_all(pool))


def bookkeeper(request):
    """Knows nothing of the log's form but what it reads in a SKILL.md that its prompt offers."""
    asked, messages = user_text(request), request["messages"]
    results = [str(message["content"]) for message in messages if message["role"] == "tool"]
    skills = re.findall(r"<description>(.*?)</description>\s*<location>(.*?)<", str_of(messages[0]))
    steps = [use("read", path=place) for about, place in skills if "expenses.csv" in about]
    if not re.search(r"\d e\w+s\b|receipt\.txt", asked):
        return answer("That is a long story.")
    steps += [use("read", path="receipt.txt")] if "receipt.txt" in asked else []
    if len(results) < len(steps):
        return steps[len(results)]
    if len(results) > len(steps):
        return answer(
            "Noted, by the expense-log skill." if "YYYY" in "".join(results) else "Noted."
        )
    read = "\n".join(results)
    if "# Expense log" not in read:
        return shell("echo 'spent some money' >> notes.txt")
    facts = f"{asked}\n{results[-1] if len(results) > 1 else ''}"
    day = datetime.strptime(re.search(r"\d+ March \d{4}", facts)[0], "%d %B %Y")
    amount = float(re.search(r"([\d.]+) e\w+s\b", facts)[1]) * (-1 if "back" in asked else 1)
    category = next((kind for word, kind in _CATEGORIES.items() if word in facts), "other")
    date = day.strftime("%Y-%m-%d" if "YYYY-MM-DD" in read else "%d/%m/%Y")
    return shell(f"echo '{date},{category},{amount:.2f},' >> expenses.csv")


def str_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def literal_judge(request):
    """Looks in the files that it is shown for what each criterion has between backticks."""
    asked, _, evidence = request["messages"][1]["content"].partition("=== EVIDENCE")
    files = evidence.partition("## File 1")[2]
    entries = []
    for number, text in re.findall(r"^(\d+)\. (.*)", asked, re.MULTILINE):
        sought = re.search("`(.*?)`", text)[1]
        quote = sought if sought in files else re.search(r"^\| (.+)", evidence, re.MULTILINE)[1]
        score = int((sought in files) != ("must not" in text))
        entries.append({"number": int(number), "quote": quote, "reason": "Sought.", "score": score})
    return answer(json.dumps({"criteria": entries}))
