"""Priors as they are typed on a command line."""

import re
from typing import Any

from freeboundary.cli.draws import read_draws
from freeboundary.cli.numbers import parse_number, parse_numbers, words_of
from freeboundary.priors.discrete import Discrete
from freeboundary.priors.mixture import Mixture
from freeboundary.priors.normal import Normal

SYNTAX = """\
priors:
  normal:MEAN,SD               normal:0,1
  discrete:POINTS[:WEIGHTS]    discrete:-0.5,0.5  or  discrete:-1,0.5:0.3,0.7
  draws:FILE[:COLUMN]          equally weighted draws: one column or row of a text file, a .npy file,
                               or the named column of a table, as in draws:fit.csv:effect
  LAW:ARGUMENTS                a scipy.stats law with scipy's arguments, such as laplace:0,0.5,
                               t:df=3,scale=0.5, or uniform:-1,3 (loc and scale, so from -1 to 2)
  WEIGHT*PRIOR+WEIGHT*PRIOR    a mixture, in quotes: '0.3*discrete:0+0.7*normal:0,1'
"""
# A plus joins two components only if a weight follows it and it is not the sign of an exponent.
JOIN = re.compile(r"(?<![\d.][eE])\+(?=[\d.eE+\-/ ]+\*)")
LAW = re.compile(r"\s*(\w+)\s*(?::(.*)|\((.*)\))?\s*")


def parse_prior(text: str) -> Any:
    if "*" not in text:
        return _law(text)
    terms = [term.partition("*") for term in JOIN.split(text)]
    if not all(law for _, _, law in terms):
        raise ValueError("give every component a weight, as in 0.3*discrete:0+0.7*normal:0,1")
    return Mixture([_law(law) for _, _, law in terms], [parse_number(weight) for weight, _, _ in terms])


def _law(text: str) -> Any:
    if not (match := LAW.fullmatch(text)):
        raise ValueError(f"cannot read {text!r}; write a name and its arguments, as in normal:0,1")
    name, arguments = match[1].lower(), match[2] or match[3] or ""
    if name == "draws":
        return Discrete(read_draws(arguments))
    if name == "discrete":
        points, _, weights = arguments.partition(":")
        return Discrete(parse_numbers(points), parse_numbers(weights) or None)
    words = [word.rpartition("=") for word in words_of(re.sub(r"\s*=\s*", "=", arguments))]
    positional = [parse_number(value) for key, _, value in words if not key]
    named = {key: parse_number(value) for key, _, value in words if key}
    family, expected = (Normal, "mean, sd") if name == "normal" else _scipy_family(name)
    try:
        return family(*positional, **named)
    except TypeError:
        raise ValueError(f"{name} takes the arguments {expected}, not {arguments!r}") from None


def _scipy_family(name: str) -> tuple[Any, str]:
    """The law of this name, and its arguments."""
    from scipy import stats

    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"there is no prior {name!r}; use normal, discrete, draws or a law of scipy.stats")
    placement = "loc, scale" if isinstance(family, stats.rv_continuous) else "loc"
    return family, f"{family.shapes}, {placement}" if family.shapes else placement
