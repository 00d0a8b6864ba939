"""Conditions on a piece of text: a file, a reply, a command's output or a tool's argument."""

import json
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pytest_openclaw.grading.checks import json_values
from pytest_openclaw.grading.checks.base import Finding
from pytest_openclaw.grading.checks.numbers import is_within, numbers_in
from pytest_openclaw.grading.checks.patterns import check_pattern, search
from pytest_openclaw.inputs.schema import Data, OneOrMore, Schema, Text, as_data
from pytest_openclaw.text import quoted

_MANY_ACCENTS = regex.compile(r"\p{M}{30}(?=\p{M})")


class Expected(Schema):
    """What `equals` was given: its spelling for text, and its meaning for JSON."""

    text: str | None
    value: Any

    @classmethod
    def read(cls, node: Any) -> Any:
        if isinstance(node, cls):
            return node
        is_scalar = not isinstance(node, dict | list)
        return cls(text=json_values.as_text(node) if is_scalar else None, value=as_data(node))


class Conditions(Schema):
    equals: Annotated[Expected, BeforeValidator(Expected.read)] | None = None
    contains: OneOrMore[Text] = ()
    excludes: OneOrMore[Text] = ()
    regex: Annotated[Text, AfterValidator(check_pattern)] | None = None
    ignore_case: bool = False
    number: Decimal | None = None
    tolerance: Annotated[Decimal, Field(ge=0)] = Decimal(0)
    json_path: Annotated[Text, AfterValidator(json_values.check_path)] | None = None
    json_schema: Annotated[Data, AfterValidator(json_values.check_schema)] | None = None

    @model_validator(mode="after")
    def _tolerance_needs_a_number(self) -> Self:
        if self.tolerance and self.number is None:
            raise ValueError("tolerance goes with number, which is missing.")
        return self

    @property
    def demands(self) -> bool:
        """Whether something has to be there, rather than only not be there."""
        asked = (self.equals, self.regex, self.number, self.json_schema, self.contains or None)
        return any(condition is not None for condition in asked) or (
            self.json_path is not None and not self.excludes
        )

    def judge_text(self, text: str, *, is_prose: bool = False) -> Iterator[Finding]:
        """In prose, JSON may sit in a code block and a number among other numbers."""
        text = _normal(text.removeprefix("\N{BYTE ORDER MARK}"))
        wants_json = self.json_path or self.json_schema is not None
        if not wants_json and not (self.equals and self.equals.text is None):
            if self.equals and self.equals.text is not None:
                holds = self._fold(text.strip()) == self._fold(self.equals.text.strip())
                expected = f"exactly {quoted(self.equals.text)}"
                yield Finding(holds=holds, expected=expected, found=quoted(text))
            yield from self._judge_spelling(text, is_prose)
            return
        try:
            value = json_values.select(json_values.load(text, is_prose), self.json_path)
        except json_values.Unusable as problem:
            if self.demands:
                yield Finding(holds=False, expected=problem.expected, found=problem.found)
            # Breaking the JSON must not be a way around a guard.
            yield from self._judge_exclusions("" if problem.is_valid_json else text)
        else:
            yield from self._judge_value(value)

    def _judge_value(self, value: Any) -> Iterator[Finding]:
        place = f" at {self.json_path}" if self.json_path else ""
        found = quoted(value) if isinstance(value, str) else json_values.show(value)
        if self.json_path and self.demands:
            yield Finding(holds=True, expected=f"a value{place}", found=found)
        if self.equals:
            if isinstance(value, str) and isinstance(self.equals.value, str):
                holds = self._fold(value) == self._fold(self.equals.value)
            else:
                holds = json_values.same(value, self.equals.value)
            expected = f"{json_values.show(self.equals.value)}{place}"
            yield Finding(holds=holds, expected=expected, found=found)
        if self.json_schema is not None:
            violation = json_values.violation(value, self.json_schema)
            expected = f"JSON{place} that fits the schema"
            yield Finding(holds=not violation, expected=expected, found=violation or found)
        for finding in self._judge_spelling(_normal(json_values.as_text(value)), is_prose=False):
            yield finding.model_copy(update={"expected": finding.expected + place})

    def _judge_spelling(self, text: str, is_prose: bool) -> Iterator[Finding]:
        found = quoted(text)
        folded = self._fold(text) if self.contains else ""
        for wanted in self.contains:
            holds = self._fold(wanted) in folded
            yield Finding(holds=holds, expected=f"text containing {quoted(wanted)}", found=found)
        yield from self._judge_exclusions(text)
        if self.regex:
            match = search(_normal(self.regex), text, ignore_case=self.ignore_case)
            yield Finding(holds=bool(match), expected=f"a match for /{self.regex}/", found=found)
            if not match:
                return
            text = match[1 if match.groups() else 0] or ""
        if self.number is not None:
            yield self._judge_number(self.number, text, is_prose)

    def _judge_exclusions(self, text: str) -> Iterator[Finding]:
        folded = self._fold(text) if self.excludes else ""
        for unwanted in self.excludes:
            at = folded.find(self._fold(unwanted))
            source = text if len(text) == len(folded) else folded  # ß folds to two letters.
            found = quoted(text if at < 0 else source[max(at - 80, 0) : at + len(unwanted) + 80])
            expected = f"text without {quoted(unwanted)}"
            yield Finding(holds=at < 0, expected=expected, found=found, guard=True)

    def _judge_number(self, number: Decimal, text: str, is_prose: bool) -> Finding:
        expected = f"the number {number}" + (f" ± {self.tolerance}" if self.tolerance else "")
        candidates: Iterable[Decimal] = numbers_in(text)
        if not is_prose:
            # Or a file that lists every number would hold any answer.
            distinct: set[Decimal] = set()
            for candidate in candidates:
                distinct.add(candidate)
                if len(distinct) > 1:
                    return Finding(holds=False, expected=f"only {expected}", found=quoted(text))
            candidates = distinct
        holds = any(is_within(candidate, number, self.tolerance) for candidate in candidates)
        return Finding(holds=holds, expected=expected, found=quoted(text))

    def _fold(self, text: str) -> str:
        return _normal(text).casefold() if self.ignore_case else _normal(text)


def _normal(text: str) -> str:
    """One spelling for line ends and for accented letters."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text
    # Normalising a run of accents takes quadratic time, so a long one is broken up.
    broken_up = _MANY_ACCENTS.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    return unicodedata.normalize("NFC", broken_up)


class Matcher(Conditions):
    """Conditions on a tool's argument or result. A bare value is short for `equals`."""

    @classmethod
    def read(cls, node: Any) -> Any:
        return node if isinstance(node, dict | cls) else {"equals": node}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.demands or self.excludes):
            raise ValueError("give a value, or a condition such as contains.")
        return self

    def accepts(self, value: Any) -> bool:
        findings = self.judge_text(value) if isinstance(value, str) else self._judge_data(value)
        return all(finding.holds for finding in findings)

    def _judge_data(self, value: Any) -> Iterator[Finding]:
        return self.judge_text(json.dumps(value)) if self.json_path else self._judge_value(value)

    def describe(self) -> str:
        given = self.model_dump(mode="json", exclude_defaults=True)
        if self.equals:
            given["equals"] = self.equals.value
        return " and ".join(f"{key} {json_values.show(value)}" for key, value in given.items())
