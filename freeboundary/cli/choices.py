"""Schemes, meshes and complementarity solvers as options. Each takes a list, and all combinations are run."""

import itertools
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from freeboundary.cli.numbers import parse_number
from freeboundary.methods.finite_difference.complementarity import (
    PSOR,
    Penalty,
    PolicyIteration,
    Projection,
    Solver,
)
from freeboundary.methods.finite_difference.method import TRBDF2, CrankNicolson, FiniteDifference, Implicit

SCHEMES = {"crank-nicolson": CrankNicolson, "implicit": Implicit, "trbdf2": TRBDF2}
SOLVERS: dict[str, Solver] = {
    "psor": PSOR(),
    "psor:auto": PSOR(predictor=False),
    "policy": PolicyIteration(),
    "penalty": Penalty(),
    "projection": Projection(),
}
WITH_A_NUMBER: dict[str, Callable[[float], Solver]] = {"psor": PSOR, "penalty": Penalty}
HELP = {
    "scheme": ", ".join(SCHEMES),
    "mesh": "fitted, uniform",
    "lcp": ", ".join([*SOLVERS, "psor:OMEGA", "penalty:WEIGHT"]),
    "grading": "powers from 1, for equal steps, to 6",
    "rannacher": "counts of implicit steps before the textbook Crank-Nicolson scheme",
}


def add_choices(add: Callable[..., object]) -> None:
    for name, text in HELP.items():
        add(f"--{name}", nargs="+", default=[], metavar=f"{name.upper()},...", help=f"one or more of: {text}")


def chosen_methods(options: Namespace) -> dict[str, FiniteDifference]:
    """By a label that names the options which vary. It is empty if no option was given."""
    lists = {name: " ".join(getattr(options, name)).replace(",", " ").split() for name in HELP}
    lists = {name: words for name, words in lists.items() if words}
    if "rannacher" in lists and "crank-nicolson" not in lists.get("scheme", SCHEMES):
        raise ValueError("--rannacher needs --scheme crank-nicolson")
    varying, methods = [name for name in lists if len(lists[name]) > 1] or lists, {}
    for words in itertools.product(*lists.values()) if lists else ():
        choice = dict(zip(lists, words, strict=True))
        if choice.get("scheme", "crank-nicolson") != "crank-nicolson":
            choice.pop("rannacher", None)
        methods[" ".join(f"{name}={choice[name]}" for name in varying if name in choice)] = _method(**choice)
    return methods


def _method(scheme: str = "crank-nicolson", mesh: str = "fitted", lcp: str = "psor", **numbers: str) -> Any:
    name, _, number = lcp.partition(":")
    known = {
        "scheme": scheme in SCHEMES,
        "mesh": mesh in ("fitted", "uniform"),
        "lcp": lcp in SOLVERS or name in WITH_A_NUMBER,
    }
    for option, word in (("scheme", scheme), ("mesh", mesh), ("lcp", lcp)):
        if not known[option]:
            raise ValueError(f"--{option} takes {HELP[option]}, not {word!r}")
    solver = SOLVERS[lcp] if lcp in SOLVERS else WITH_A_NUMBER[name](parse_number(number))
    settings: dict[str, Any] = {option: parse_number(word) for option, word in numbers.items()}
    return SCHEMES[scheme](lcp=solver, mesh=mesh, **settings)
