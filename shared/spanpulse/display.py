"""How results show themselves: in a line at a prompt, and as a table in a notebook."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from spanpulse.arrays import Floats

_MOST_LISTED = 6


class Tabular(ABC):
    """A dataclass with this base needs ``repr=False``."""

    @abstractmethod
    def to_pandas(self) -> pd.DataFrame: ...

    @abstractmethod
    def in_brief(self) -> str: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.in_brief()}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.in_brief())}</p>{self.to_pandas().to_html(max_rows=20, max_cols=20)}"


def some_of(items: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def utc_index(time_s: Floats) -> pd.DatetimeIndex:
    """To the microsecond, which is as much as seconds since 1970 hold."""
    import pandas as pd

    return pd.DatetimeIndex((time_s * 1e6).round().astype("datetime64[us]"), name="time", tz="UTC")
