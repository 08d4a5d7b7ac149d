"""Carry functions and scipy.stats laws to another process unchanged.

Plain pickle refuses lambdas, and damages scipy's new-style laws (seen in 1.15 to 1.18): a `Normal` comes back
as the standard normal, and a fresh process lacks the properties that a class gains with its first instance.
"""

import io
import pickle
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cloudpickle

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Parcel(Generic[T]):
    """Survives any library's pickler, and costs nothing if it stays in this process."""

    contents: T

    def __reduce__(self) -> tuple[Any, ...]:
        packed = io.BytesIO()
        _Pickler(packed).dump(self.contents)
        return _unpack, (packed.getvalue(),)


def mend(law: Any) -> bool:
    """Undo in place what pickle or copy did to a new-style law, and say whether there was any damage."""
    if not _is_new_style(law):
        return False
    damaged = mend(getattr(law, "_dist", None))
    if type(law).__name__ == "StandardNormal" and law._original_parameters:
        law.__class__, damaged = type(law).__base__, True
    damaged |= not all(hasattr(type(law), name) for name in law._parameters)
    if damaged:
        law._update_parameters()
    return damaged


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if _is_new_style(value):
            return object.__new__, (type(value),), vars(value), None, None, _restore
        return super().reducer_override(value)


def _is_new_style(value: object) -> bool:
    return hasattr(type(value), "iccdf") and hasattr(type(value), "_update_parameters")


def _restore(law: Any, state: dict[str, Any]) -> None:
    vars(law).update(state)
    mend(law)


def _unpack(packed: bytes) -> Parcel[Any]:
    return Parcel(pickle.loads(packed))
