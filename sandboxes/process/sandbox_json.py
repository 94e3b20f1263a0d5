"""Parses a Python function's input and serializes its result, rejecting any value that JSON would silently change."""

import json
import math
from collections.abc import Iterable

Path = tuple[object, ...]


class InexactInput(Exception):
    pass


class Inexact(str):
    """The digits of a number that Python would change."""


def format_field_path(root: str, path: Path) -> str:
    steps = (f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{json.dumps(key)[:66]}]" for key in path)
    return (root + "".join(steps))[:500]


def children(value: object) -> Iterable[tuple[object, object]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, (list, tuple)) else ()


def assert_exact(value: object, path: Path) -> None:
    if isinstance(value, Inexact):
        raise InexactInput(f"{format_field_path('input', path)} is {value[:80]}, which a Python number cannot hold exactly.")
    for key, item in children(value):
        assert_exact(item, (*path, key))


def is_same_number(digits: str, number: float) -> bool:
    if repr(number) == digits:
        return True
    from decimal import Decimal, InvalidOperation

    try:
        return Decimal(repr(number)) == Decimal(digits)
    except InvalidOperation:
        return False


def read_input(text: str) -> object:
    has_inexact = False

    def inexact(digits: str) -> Inexact:
        nonlocal has_inexact
        has_inexact = True
        return Inexact(digits)

    def read_float(digits: str) -> object:
        number = float(digits)
        return number if is_same_number(digits, number) else inexact(digits)

    def read_int(digits: str) -> object:
        try:
            return -0.0 if digits == "-0" else int(digits)
        except ValueError:  # Python limits the digits of an int.
            return inexact(digits)

    value = json.loads(text, parse_float=read_float, parse_int=read_int)
    if has_inexact:
        assert_exact(value, ())
    return value


def find_json_problem(value: object) -> tuple[str, str] | None:
    """If JSON cannot hold the value, returns a description of it and what to use instead."""
    if isinstance(value, float):
        return None if math.isfinite(value) else (str(value), "None or a string")
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                return f"a dict with the key {repr(key)[:80]}, which is not a string", "str(key)"
        return None
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return "a named tuple", "value._asdict()"
    if value is None or isinstance(value, (str, int, list, tuple)):
        return None
    what = f"of type {type(value).__name__}"
    if isinstance(value, (bytes, bytearray, memoryview)):
        return what, "a base64 string or a file"
    for method in ("isoformat", "to_dict", "tolist"):
        if hasattr(value, method):
            return what, f"value.{method}()"
    if hasattr(value, "__dataclass_fields__"):
        return what, "dataclasses.asdict(value)"
    return what, "list(value)" if isinstance(value, Iterable) else "a string, a number, a list or a dict"


def assert_serializable(value: object, path: Path) -> None:
    problem = find_json_problem(value)
    if problem:
        raise TypeError(f"{format_field_path('result', path)} is {problem[0]}. Use {problem[1]} instead.")
    for key, item in children(value):
        if type(item) not in (str, int, bool):
            assert_serializable(item, (*path, key))


def write_result(value: object) -> str:
    assert_serializable(value, ())
    return json.dumps(value, allow_nan=False, separators=(",", ":"))
