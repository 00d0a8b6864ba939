"""Our own format: `<domain>/<name>/case.yaml`."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import ValidationInfo, model_validator

from pytest_openclaw.cases.folders import refuse_false_workspace, refuse_twin
from pytest_openclaw.cases.model import Case, Message, Prompt
from pytest_openclaw.cases.tags import is_marker_name, why_not_a_tag
from pytest_openclaw.errors import InputError
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.inputs.document import located, read_document
from pytest_openclaw.inputs.schema import problem_at, validate, without_nulls

SITE_PLACEHOLDER = "{{site}}"


class _CaseFile(Case):
    prompt: Message | None = None

    @model_validator(mode="after")
    def _is_complete(self, info: ValidationInfo) -> Self:
        assert info.context
        keys = {key: key for key in info.context["document"]}
        if bool(self.prompt) == bool(self.turns):
            raise problem_at(keys.get("turns"), "give either a prompt or a list of turns.")
        if not self.can_earn:
            raise problem_at(
                keys.get("checks"),
                "nothing here can earn a score: add judge criteria, or a check that is not a "
                "guard (absent, unchanged, excludes, tool_not_called and max only guard).",
            )
        count = len(self.turns) or 1
        for check in self.checks:
            if isinstance(turn := getattr(check, "turn", None), int) and turn > count:
                raise problem_at(check, f"there is no turn {turn}: the last is turn {count}.")
        replies = sum(move.reply is not None for move in self.reference)
        if self.reference and (replies < count or self.reference[-1].reply is None):
            raise problem_at(keys["reference"], "the reference must end each turn with a reply.")
        prompts = [self.context, self.prompt, *(turn.prompt for turn in self.turns)]
        has_site = (info.context["folder"] / "site").is_dir()
        if not has_site and any(SITE_PLACEHOLDER in text for text in prompts if text):
            where = keys.get("prompt") or keys["turns"]
            raise problem_at(where, f"{SITE_PLACEHOLDER} needs a site/ folder beside the case.")
        return self


def load_case(path: Path, check_kinds: Mapping[str, type[Check]]) -> Case:
    folder = path.parent
    refuse_twin(path)
    refuse_false_workspace(folder)
    document = without_nulls(read_document(path))
    context = {"check_kinds": check_kinds, "folder": folder, "document": document}
    file = validate(_CaseFile, document, path, **context)
    # macOS may spell an accent in a folder's name as two characters.
    parent, name = (unicodedata.normalize("NFC", part.name) for part in (folder.parent, folder))
    domain = file.domain or (None if parent == "cases" else parent)
    if domain and is_marker_name(domain) and (reason := why_not_a_tag(domain)):
        raise InputError(located(path, None, f"{reason} Rename the folder or set `domain:`."))
    fields = {key: value for key, value in file if key != "prompt"}
    case = Case.model_construct(
        **{
            **fields,
            "id": f"{domain}/{name}" if domain else name,
            "path": path,
            "seed_folder": folder / "workspace",
            "site": "site" if (folder / "site").is_dir() else None,
            "title": file.title or name,
            "domain": domain,
            "turns": (Prompt(prompt=file.prompt),) if file.prompt else file.turns,
        }
    )
    # Read now, so that a workspace past the limits is refused before anything is spent.
    case.read_seed()
    case.read_site()
    return case
