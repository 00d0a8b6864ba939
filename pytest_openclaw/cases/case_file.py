"""Our own format: `<domain>/<name>/case.yaml`."""

import unicodedata
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, ValidationInfo, model_validator

from pytest_openclaw.cases.agent import refuse_duplicate_file, refuse_misnamed_workspace
from pytest_openclaw.cases.case import (
    VARIANT_FILE,
    Case,
    Template,
    is_marker_name,
    why_not_a_tag,
)
from pytest_openclaw.cases.changes import Change
from pytest_openclaw.cases.mistakes import mistakes_in, mistakes_of_jobs
from pytest_openclaw.cases.placeholders import scalars_that_vary
from pytest_openclaw.cases.reference import flattened
from pytest_openclaw.cases.steps import Prompt, PromptText, Variant
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import Fields, Node, located, read_native_document
from pytest_openclaw.core.schema import problem_at, validate, without_nulls
from pytest_openclaw.core.text import quoted
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.network.script import Move

SITE_PLACEHOLDER = "{{site}}"
# Cases are selected, and their images built, before any variant is made.
_NEVER_VARY = (
    *("title", "domain", "tags", "difficulty", "private"),
    *("needs", "packages", "env", "browser", "network"),
)
_KEYS_OF_STEPS = ("attach", "from", "in", "mention", "wait", "change", "restart", "compact")
_STAND_INS: dict[str, Any] = {"turns": ["It varies."], "judge": "It varies."}


class _CaseDocument(Case):
    """A case.yaml as it is written, with the checks that span several keys."""

    prompt: PromptText | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_no_key_of_a_step(cls, node: Any) -> Any:
        for key in node if isinstance(node, dict) else ():
            if key in _KEYS_OF_STEPS:
                raise problem_at(key, f"{key} is a key of a step. Put it in an entry of `turns`.")
        return node

    @model_validator(mode="after")
    def _is_complete(self, info: ValidationInfo) -> Self:
        assert info.context
        if info.context["is_outline"]:
            return self
        # Steps read files beside the case.
        vars(self).update(path=info.context["file"], variant=info.context["variant"])
        keys = {key: key for key in info.context["document"]}
        if bool(self.prompt) == bool(self.turns):
            raise problem_at(keys.get("turns"), "give either a prompt or a list of turns.")
        for earlier in self.earlier_prompts:
            if mistake := next(earlier.mistakes(self, ()), None):
                raise problem_at(keys["history"], f"{quoted(earlier.prompt, 40)}: {mistake}")
        for place, entry in enumerate(self.turns):
            if mistake := next(entry.mistakes(self, self.turns[:place]), None):
                raise problem_at(entry, mistake)
            if any(
                not moves or flattened(moves)[-1].reply is None
                for moves in entry.reference.values()
            ):
                raise problem_at(entry, "a step's reference must end with a reply.")
            if entry.reference and not entry.has_turns:
                raise problem_at(entry, f"the agent makes no moves in a {entry.kind} step.")
        if self.turns and all(isinstance(entry, Change) for entry in self.turns):
            raise problem_at(keys["turns"], "the agent has no part in these steps. Add a message.")
        if mistake := next(mistakes_of_jobs(self), None):
            raise problem_at(keys["jobs"], mistake)
        if self.history and any(getattr(one, "new_conversation", False) for one in self.turns[:1]):
            problem = "a new conversation would leave the history behind before it is used."
            raise problem_at(self.turns[0], problem)
        if self.services and not self.starts_at:
            raise problem_at(keys["services"], "now is missing. Give it here, or for the case.")
        if not self.can_earn:
            raise problem_at(
                keys.get("checks"),
                "nothing here can earn a score: add judge criteria, or a check that is not a "
                "guard (absent, unchanged, excludes, tool_not_called and max only guard).",
            )
        count = len(self.turns) or 1
        for check in self.all_checks:
            if isinstance(turn := getattr(check, "turn", None), int) and turn > count:
                raise problem_at(check, f"there is no turn {turn}: the last is turn {count}.")
            if isinstance(turn, int) and turn > (check.at_step or count):
                raise problem_at(check, f"turn {turn} comes after the step that has this check.")
            if mistake := next(mistakes_in(check, self), None):
                raise problem_at(check, mistake)
        if self._leaves_a_turn_open(self.reference):
            raise problem_at(keys["reference"], "the reference must end each turn with a reply.")
        for answer in (*self.validation.right, *self.validation.wrong) if self.validation else ():
            if answer.step and not any(one.reference for one in self.turns[answer.step - 1 :][:1]):
                problem = f"step {answer.step} has no reference of its own to replace."
                raise problem_at(keys["validation"], problem)
            if (
                answer.moves[-1].reply is None
                if answer.step
                else self._leaves_a_turn_open(answer.moves)
            ):
                problem = "an answer's moves must end each turn with a reply."
                raise problem_at(keys["validation"], problem)
            if (answer.turn or 1) > count:
                problem = f"there is no turn {answer.turn}: the last is turn {count}."
                raise problem_at(keys["validation"], problem)
            if answer.turn and self.turns and not self.turns[answer.turn - 1].has_turns:
                raise problem_at(keys["validation"], f"step {answer.turn} has no reply to replace.")
        prompts = [self.context, self.prompt, *self.prompts, *(one.content for one in self.history)]
        has_site = self.services or (info.context["folder"] / "site").is_dir()
        if not has_site and any(SITE_PLACEHOLDER in text for text in prompts if text):
            where = keys.get("prompt") or keys["turns"]
            raise problem_at(where, f"{SITE_PLACEHOLDER} needs a site/ folder beside the case.")
        return self

    def _leaves_a_turn_open(self, moves: Sequence[Move]) -> bool:
        moves = flattened(moves)
        replies = sum(move.reply is not None for move in moves)
        turns = sum(entry.needs_a_reply(self) and not entry.reference for entry in self.turns)
        return bool(moves) and (replies < turns or moves[-1].reply is None)


def load_case(path: Path, check_kinds: Mapping[str, type[Check]]) -> Case:
    refuse_duplicate_file(path)
    refuse_misnamed_workspace(path.parent)
    _refuse_misnamed_variant(path.parent)
    document = read_native_document(path)
    if path.with_name(VARIANT_FILE).exists():
        template = Template(document=document, check_kinds=dict(check_kinds))
        case = _outline(document, path, check_kinds).model_copy(update={"template": template})
    else:
        case = build_case(document, path, check_kinds)
    # Read now, so that a workspace past the limits is refused before anything is spent.
    case.read_seed()
    case.read_site()
    return case


def _refuse_misnamed_variant(folder: Path) -> None:
    """The agent would be sent `{{name}}` as it stands."""
    if (folder / VARIANT_FILE).exists():
        return
    for name in ("variants.py", "Variant.py"):
        if (folder / name).exists():
            raise InputError(located(folder / name, None, f"rename it to {VARIANT_FILE}."))


def _outline(document: Node, path: Path, check_kinds: Mapping[str, type[Check]]) -> Case:
    """The case less the keys that cannot be read until their values are filled in."""
    if not isinstance(document := without_nulls(document), Fields):
        return build_case(document, path, check_kinds)
    varying = {key: one for key in document for one in scalars_that_vary(document[key])}
    for key in (key for key in _NEVER_VARY if key in varying):
        raise InputError(located(path, varying[key].line, f"{key} cannot vary between trials."))
    outline = copy(document)
    try:
        _CaseDocument.model_validate(document, context=_context(document, path, check_kinds, True))
    except ValidationError as error:
        for key in varying.keys() & {one["loc"][0] for one in error.errors() if one["loc"]}:
            del outline[key]
            outline |= {key: _STAND_INS[key]} if key in _STAND_INS else {}
    # Besides its values, variant.py may make the files that a step needs.
    is_outline = "turns" in document or (bool(varying) and "prompt" in document)
    return build_case(outline, path, check_kinds, is_outline=is_outline)


def _context(
    document: Node, path: Path, check_kinds: Mapping[str, type[Check]], is_outline: bool
) -> dict[str, Any]:
    place = {"file": path, "folder": path.parent, "document": document}
    return {"check_kinds": check_kinds, "is_outline": is_outline, **place}


def build_case(
    document: Node,
    path: Path,
    check_kinds: Mapping[str, type[Check]],
    *,
    is_outline: bool = False,
    variant: Variant | None = None,
) -> Case:
    folder, document = path.parent, without_nulls(document)
    context = _context(document, path, check_kinds, is_outline)
    file = validate(_CaseDocument, document, path, variant=variant, **context)
    # macOS may spell an accent in a folder's name as two characters.
    parent, name = (unicodedata.normalize("NFC", part.name) for part in (folder.parent, folder))
    domain = file.domain or (None if parent == "cases" else parent)
    if domain and is_marker_name(domain) and (reason := why_not_a_tag(domain)):
        raise InputError(located(path, None, f"{reason} Rename the folder or set `domain:`."))
    fields = {key: value for key, value in file if key != "prompt"}
    return Case.model_construct(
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
