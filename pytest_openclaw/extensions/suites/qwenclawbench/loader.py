"""All that QwenClawBench does differently from PinchBench's old release, which it derives from."""

import re
from collections.abc import Mapping
from os.path import lexists
from pathlib import Path
from typing import Any, ClassVar

from pytest_openclaw import (
    Case,
    Entry,
    Extension,
    InputError,
    SuiteOptions,
    TaskFormat,
    TaskRule,
    Tree,
)


class PenalisedRule(TaskRule):
    """The judge's share of a hybrid task is lost when the automated score is below a threshold."""

    grader_seconds: ClassVar[float] = 600  # One grader allows the agent's programs 480 s.

    threshold: float = 0.75

    def combine(self, automated: float, judged: float | None) -> tuple[float, str | None]:
        if automated < self.threshold:
            cause = f"the automated score is below {self.threshold:g}"
        elif judged is None:
            cause = "no judge was named"
        else:
            return super().combine(automated, judged)
        return automated * self.automated_share, f"the judge's share counts as 0, as {cause}"


class DefaultPersona(Extension):
    """Lets OpenClaw write AGENTS.md, SOUL.md and so on, as upstream's `agents add` does.

    Some tasks ask for changes to those files, and their graders read them.
    """

    def config(self, config: Mapping[str, Any]) -> Mapping[str, Any]:
        agents = config.get("agents") or {}
        defaults = {"skipBootstrap": False, **(agents.get("defaults") or {})}
        return {**config, "agents": {**agents, "defaults": defaults}}


class QwenTaskFormat(TaskFormat):
    """Tasks whose assets are in a folder for each, and are copied as `docker cp` copies them."""

    def read_source(self, path: Path, task_id: str, source: str) -> Tree:
        assets, own = path.parent.parent / "assets", f"{task_id}/{source}"
        is_shared = lexists(assets / source) and not lexists(assets / own)
        try:
            return self._read(path, assets, source if is_shared else own)
        except OSError as error:
            raise InputError(
                f"{path}: its asset {source} cannot be read: {error.strerror}."
            ) from None

    def _read(self, path: Path, assets: Path, name: str) -> Tree:
        asset = assets / name
        if asset.is_dir() and asset.resolve() == assets.resolve() / name:
            return {"": Entry("folder")} | {
                f"{child.name}/{below}".rstrip("/"): entry
                for child in sorted(asset.iterdir())
                for below, entry in self._read(path, assets, f"{name}/{child.name}").items()
            }
        data = super().read_source(path, "", name)[""].data
        return {"": Entry("file", data, executable=bool(asset.stat().st_mode & 0o100))}


_FORMAT = QwenTaskFormat(
    name="QwenClawBench",
    release="old",
    rule=PenalisedRule,
    pass_mark=1,  # Upstream's pass@k counts only full scores.
    judge_params=(("temperature", 0), ("max_tokens", 20_480)),
    code_pattern=r"(?s)```python\s*\n(.*?)\n\s*```",
    descriptive_keys=(
        *("subcategory", "difficulty", "input_modality", "external_dependency", "skill_creation"),
        *("verification_method", "source_query", "source_line_number"),
        *("workspace_files.role", "workspace_files.description"),
    ),
    ignored_keys=("sessions", "prerequisites", "automated_weights"),
)


def load(path: Path, options: SuiteOptions) -> list[Case] | None:
    if not _FORMAT.is_task(path):
        return None
    [case] = _FORMAT.load(path, options)
    try:
        seed = case.read_seed()
    except InputError as error:
        return [case.model_copy(update={"skip": str(error)})]
    return [_with_libraries(case, seed).with_extension(DefaultPersona())]


def _with_libraries(case: Case, seed: Tree) -> Case:
    """A grader that runs a project's tests would blame the agent for a library that they lack."""
    grader = case.rule.grader if isinstance(case.rule, TaskRule) else None
    if not (grader and re.search(r"""["']-m["'],\s*["']pytest["']""", grader.code)):
        return case
    listed = seed.get("requirements.txt")
    lines = re.findall(r"(?m)^\w[^#\n]*", (listed and listed.text) or "")
    if not (wanted := [line.strip() for line in lines]):
        return case
    return case.model_copy(update={"packages": Case(packages={"pip": wanted}).packages})
