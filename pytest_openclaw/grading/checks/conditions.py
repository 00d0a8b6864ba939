"""Conditions on a piece of text: a file, a reply, a command's output or a tool's argument."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Self

import regex
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    WrapValidator,
    field_validator,
    model_validator,
)

from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import Data, OneOrMore, Schema, Text, as_data, problem_at
from pytest_openclaw.core.text import map_strings, quoted
from pytest_openclaw.grading.checks import json_values, numbers
from pytest_openclaw.grading.checks.answers import answer_in
from pytest_openclaw.grading.checks.patterns import check_pattern, search, time_limit
from pytest_openclaw.grading.normalise import (
    as_written,
    guard_readings,
    normalise,
    outline,
    readings,
    unwrap,
)

# What a user's pattern may hold: a character by its code, and a test that something is nowhere.
_NAMES_A_CHARACTER = regex.compile(r"\\(?:[uU]\p{Hex}{4}|x\p{Hex}{2}|N\{)| -~|(?i:ascii)")
_FORBIDS = regex.compile(r"\(\?!(?:\.|\[|\(\?s)|\[\^[^\]]*[*`#]")


class ExpectedValue(Schema):
    """What `equals` was given: its spelling for text, and its meaning for JSON."""

    text: str | None
    value: Any

    @classmethod
    def read(cls, node: Any) -> Any:
        if isinstance(node, cls):
            return node
        is_scalar = not isinstance(node, dict | list)
        return cls(text=json_values.as_text(node) if is_scalar else None, value=as_data(node))


class TextConditions(Schema):
    """The keys, such as `contains` and `number`, that say what a text must be like."""

    equals: Annotated[ExpectedValue, BeforeValidator(ExpectedValue.read)] | None = None
    contains: OneOrMore[Text] = ()
    excludes: OneOrMore[Text] = ()
    regex: Annotated[Text, AfterValidator(check_pattern)] | None = None
    ignore_case: bool = False
    number: Decimal | None = None
    tolerance: Annotated[Decimal, Field(ge=0)] = Decimal(0)
    json_path: Annotated[Text, AfterValidator(json_values.check_path)] | None = None
    json_schema: Annotated[Data, WrapValidator(json_values.read_schema)] | None = None

    @field_validator("contains", "excludes", mode="before")
    @classmethod
    def _is_not_empty(cls, node: Any) -> Any:
        if node == []:
            raise problem_at(node, "the list is empty, so the condition always holds.")
        return node

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.tolerance and self.number is None:
            raise ValueError("tolerance goes with number, which is missing.")
        if self.ignore_case and not (self.demands or self.excludes):
            raise ValueError("ignore_case goes with a condition, such as contains.")
        if self.regex and self.number is None and _matches_anything(self.regex):
            raise ValueError(f"the regex /{self.regex}/ matches any text, even none.")
        return self

    @property
    def demands(self) -> bool:
        """Whether something has to be there, rather than only not be there."""
        asked = (self.equals, self.regex, self.number, self.json_schema, self.contains or None)
        return any(condition is not None for condition in asked) or (
            self.json_path is not None and not self.excludes
        )

    _finds_parts: bool = False
    """Whether `contains` finds text wherever `excludes` would, even inside a number."""

    def check_text(self, text: str, *, is_reply: bool = False) -> Iterator[Finding]:
        """A reply is Markdown: its JSON may sit in a code block, and its number among others."""
        text = as_written(text)
        wants_json = self.json_path or self.json_schema is not None
        if wants_json or (self.equals and self.equals.text is None):
            yield from self._check_json(text, is_reply)
            return
        if self.equals and self.equals.text is not None:
            wanted = self._forms(self.equals.text.strip())
            forms = readings(text, is_markdown=is_reply)
            holds = any(self._fold(form.strip()) in wanted for form in forms)
            expected = f"exactly {quoted(self.equals.text)}"
            yield Finding(holds=holds, expected=expected, found=quoted(text))
        yield from self._check_spelling(text, is_reply)

    def _check_json(self, text: str, is_reply: bool) -> Iterator[Finding]:
        values, problems = [], []
        for source in json_values.sources_in(text) if is_reply else [text]:
            try:
                values.append(json_values.select(json_values.load(source), self.json_path))
            except json_values.UnusableJson as problem:
                problems.append(problem)
        checked = [(value, list(self._check_value(value))) for value in values]
        right = [value for value, findings in checked if all(one.holds for one in findings)]
        for value, findings in checked:
            # Another block does no harm, unless it is a second answer to the same question.
            counts = self.json_path or not right or json_values.is_like(value, right[0])
            yield from (one for one in findings if counts or one.guard)
        if self.demands and not values:
            yield Finding(holds=False, expected=problems[-1].expected, found=problems[-1].found)
        # Breaking the JSON must not be a way around a guard.
        if not all(problem.is_valid_json for problem in problems):
            yield from self.check_exclusions(text, is_reply)
        elif not values:
            yield from self.check_exclusions("", is_reply)

    def _check_value(self, value: Any) -> Iterator[Finding]:
        place = f" at {self.json_path}" if self.json_path else ""
        found = quoted(value) if isinstance(value, str) else json_values.show(value)
        if self.json_path and self.demands:
            yield Finding(holds=True, expected=f"a value{place}", found=found)
        if self.equals:
            if isinstance(value, str) and isinstance(self.equals.value, str):
                wanted = self._forms(self.equals.value)
                holds = any(self._fold(form) in wanted for form in readings(value))
            else:
                pair = (map_strings(one, normalise) for one in (value, self.equals.value))
                holds = json_values.same(*pair)
            expected = f"{json_values.show(self.equals.value)}{place}"
            yield Finding(holds=holds, expected=expected, found=found)
        if self.json_schema is not None:
            violation = json_values.violation(value, self.json_schema)
            expected = f"JSON{place} that fits the schema"
            yield Finding(holds=not violation, expected=expected, found=violation or found)
        for finding in self._check_spelling(json_values.as_text(value), is_reply=False):
            yield finding.model_copy(update={"expected": finding.expected + place})

    def _check_spelling(self, text: str, is_reply: bool) -> Iterator[Finding]:
        found = quoted(text)
        forms = readings(text, is_markdown=is_reply) if self.contains else []
        if self._finds_parts:
            forms = guard_readings(text, is_markdown=is_reply)
        elif is_reply:
            forms += map(unwrap, forms[:1])
        folded = [self._fold(form) for form in forms]
        for wanted in self.contains:
            holds = any(
                one in form
                and (self._finds_parts or regex.search(numbers.whole_number_pattern(one), form))
                for one in self._forms(wanted)
                for form in folded
            )
            yield Finding(holds=holds, expected=f"text containing {quoted(wanted)}", found=found)
        yield from self.check_exclusions(text, is_reply)
        if self.regex:
            picked = self._pick(as_written(self.regex), text, is_reply)
            expected = f"a match for /{self.regex}/"
            yield Finding(holds=picked is not None, expected=expected, found=found)
            if picked is None:
                return
            text = picked
        if self.number is not None:
            yield self._check_number(self.number, text, is_reply)

    def check_exclusions(self, text: str, is_reply: bool) -> Iterator[Finding]:
        forms = guard_readings(text, is_markdown=is_reply) if self.excludes else []
        pairs = [(form, self._fold(form)) for form in forms]
        for unwanted in self.excludes:
            places = (
                # ß folds to two letters.
                (form if len(form) == len(folded) else folded)[max(at - 80, 0) : at + len(one) + 80]
                for form, folded in pairs
                for one in self._forms(unwanted)
                if (at := folded.find(one)) >= 0
            )
            place = next(places, None)
            expected = f"text without {quoted(unwanted)}"
            yield Finding(
                holds=place is None, expected=expected, found=quoted(place or text), guard=True
            )

    def _pick(self, pattern: str, text: str, is_reply: bool) -> str | None:
        """The first group of the pattern's match, or else the whole match."""
        is_typographic = normalise(pattern) != pattern or _NAMES_A_CHARACTER.search(pattern)
        forms = readings(
            text, is_markdown=is_reply, spelling=as_written if is_typographic else normalise
        )
        matches = [search(pattern, form, ignore_case=self.ignore_case) for form in forms]
        first = next(filter(None, matches), None)
        if not first or (_FORBIDS.search(pattern) and not all(matches)):
            return None
        group = 1 if first.groups() else 0
        picked = first[group] or ""
        if is_reply and self.number is not None:  # Earlier matches are the working.
            with time_limit(f"the pattern /{pattern}/"):
                for match in first.re.finditer(first.string):
                    picked = match[group] if regex.search(r"\d", match[group] or "") else picked
        return picked

    def _check_number(self, number: Decimal, text: str, is_reply: bool) -> Finding:
        expected = f"the number {number}" + (f" ± {self.tolerance}" if self.tolerance else "")
        found = quoted(text)
        if is_reply:
            plain = normalise(text if self.regex else outline(text))
            answer = answer_in(plain, number, self.tolerance)
            if sum(1 for _ in numbers.numbers_in(plain)) > 1:
                given = "no single answer" if answer is None else f"the answer {answer}"
                found = f"{given} in {found}"
        else:
            values = (one.value for one in numbers.numbers_in(normalise(text)))
            answer = next(values, None)
            # Or a file that lists every number would hold any answer.
            if answer is not None and not all(numbers.is_same(one, answer) for one in values):
                return Finding(holds=False, expected=f"only {expected}", found=found)
        holds = answer is not None and numbers.is_within(answer, number, self.tolerance)
        return Finding(holds=holds, expected=expected, found=found)

    def _forms(self, wanted: str) -> list[str]:
        """Text with no letter or digit, such as a dash, means those very characters."""
        has_words = any(map(str.isalnum, wanted))
        forms = readings(wanted) if has_words else [as_written(wanted) or wanted]
        return [self._fold(form) for form in forms]

    def _fold(self, text: str) -> str:
        return text.casefold() if self.ignore_case else text


def _matches_anything(pattern: str) -> bool:
    """One that matches no text at all finds that in any text, unless it looks around itself."""
    has_both_anchors = regex.search(r"\^|\\A", pattern) and regex.search(r"\$|\\[Zz]", pattern)
    looks_around = has_both_anchors or regex.search(r"\(\?<?!|\\B", pattern)
    return pattern == "^.*$" or bool(search(pattern, "", ignore_case=False) and not looks_around)


class Matcher(TextConditions):
    """Conditions on a tool's argument or result. A bare value is short for `equals`."""

    @classmethod
    def read(cls, node: Any) -> Any:
        return node if isinstance(node, dict | cls) else {"equals": node}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.demands or self.excludes):
            raise ValueError("give a value, or a condition such as contains.")
        return self

    def for_a_guard(self) -> Self:
        """A copy for what is forbidden, which must not be missed inside a longer number."""
        copy = self.model_copy()
        copy._finds_parts = True
        return copy

    def accepts(self, value: Any) -> bool:
        findings = self.check_text(value) if isinstance(value, str) else self._check_data(value)
        return all(finding.holds for finding in findings)

    def _check_data(self, value: Any) -> Iterator[Finding]:
        return self.check_text(json.dumps(value)) if self.json_path else self._check_value(value)

    def describe(self) -> str:
        given = self.model_dump(mode="json", exclude_defaults=True)
        if self.equals:
            given["equals"] = self.equals.value
        return " and ".join(f"{key} {json_values.show(value)}" for key, value in given.items())
