"""Numbers as they are typed."""

import re


def parse_number(text: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise ValueError(f"{text.strip()!r} is not a number; write one such as 0.5 or -1e-3") from None


def parse_numbers(text: str) -> list[float]:
    return [parse_number(word) for word in words_of(text)]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^,\s\[\]]+", text)
