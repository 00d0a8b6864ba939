"""The published JSON Schema is current, accepts our cases and finds slips."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from pytest_openclaw.cases.recognise import CASE_KEYS
from pytest_openclaw.core.parsing import parse_document
from pytest_openclaw.core.schema import as_data
from pytest_openclaw.extensions.authoring import SCHEMA
from support.case_schema import as_published
from support.manual import examples
from support.project import CHECKOUT

PUBLISHED = json.loads(SCHEMA.read_text())


def complaints(text):
    data = as_data(parse_document(text, Path("case.yaml")))
    return [error.message for error in Draft7Validator(PUBLISHED).iter_errors(data)]


def test_it_is_current():
    is_current = SCHEMA.read_text() == as_published()
    assert is_current, "run: python tests/support/case_schema.py"


def test_it_is_a_schema_that_describes_every_key():
    Draft7Validator.check_schema(PUBLISHED)
    described = {key for key, one in PUBLISHED["properties"].items() if one["description"]}
    assert described == set(CASE_KEYS)


def test_every_shipped_case_fits():
    files = sorted(CHECKOUT.glob("cases/*/*/case.yaml"))
    assert files
    assert {
        file.parent.name: said for file in files if (said := complaints(file.read_text()))
    } == {}


@pytest.mark.parametrize(
    "page",
    [
        "reference/case-file.md",
        "writing-cases.md#variants",
        "writing-cases.md#validate-the-checks",
        "services-and-tools.md",
    ],
)
def test_the_manuals_examples_fit(page):
    assert [said for text in examples(page, "yaml") for said in complaints(text)] == []


@pytest.mark.parametrize(
    "slip",
    [
        "promt: Hello",
        "difficulty: tricky",
        "timeout: 0",
        "timeout: soon",
        "checks: [{file: a, contians: b}]",
        "checks: [{contains: b}]",
        "checks: [{tool_called: exec, arguments: {command: {regx: a}}}]",
        "reference: [{exec: ls}]",
        "judge: {criteria: [Kind], treshold: 0.5}",
        "validation: {right: [{file: {a: b}}]}",
        "rigging: {}",
    ],
)
def test_a_slip_is_found(slip):
    assert complaints(slip)
