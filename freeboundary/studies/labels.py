"""Names for the methods that a study compares."""

from collections.abc import Iterable, Mapping
from typing import Any

from freeboundary.methods.protocol import Method
from freeboundary.solutions.describe import describe


def labelled(methods: Iterable[Method[Any]] | Mapping[str, Method[Any]]) -> dict[str, Method[Any]]:
    """By their classes if those differ, and otherwise by their settings."""
    if isinstance(methods, Mapping):
        return dict(methods)
    given = list(methods)
    distinct = len(set(map(type, given))) == len(given)
    names = [type(method).__name__ if distinct else describe(method) for method in given]
    return {
        f"{name} ({index + 1})" if names.count(name) > 1 else name: method
        for index, (name, method) in enumerate(zip(names, given, strict=True))
    }
