"""The formulas of a suite's own metrics. A run stores them, so they can only be arithmetic."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator

_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda above, below: above / below if below else math.nan,
}


def evaluate(formula: str, value_of: Callable[[str], float]) -> float:
    """NaN if it divides by zero."""

    def value(node: ast.expr) -> float:
        match node:
            case ast.Name(name):
                return value_of(name)
            case ast.Constant(int() | float() as number):
                return number
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
        raise SyntaxError

    try:
        return value(ast.parse(formula, mode="eval").body)
    except (SyntaxError, RecursionError):
        raise ValueError(f"{formula!r} is not a formula of names, numbers and + - * /.") from None


def _checked(formula: str) -> str:
    evaluate(formula, lambda name: 1)
    return formula


Formula = Annotated[str, AfterValidator(_checked)]
