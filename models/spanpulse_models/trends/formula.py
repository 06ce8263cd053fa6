"""A formula of the paper's grammar: a sum of terms c·x and c·exp(k·x), in the sensors' own units."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.table import Table


@dataclass(frozen=True)
class FormulaTerm:
    """``weight·x`` if ``rate`` is 0, else ``weight·exp(rate·(x − centre))``, which cannot overflow as
    ``exp(rate·x)`` does for a sensor with a large offset."""

    sensor: str
    weight: float
    rate: float = 0.0
    centre: float = 0.0

    def evaluate(self, values: Floats) -> Floats:
        return self.weight * (np.exp(self.rate * (values - self.centre)) if self.rate else values)

    def __str__(self) -> str:
        body = quoted(self.sensor)
        if self.rate:
            body = f"exp({self.rate:.6g}*({body} {_sign(-self.centre)} {abs(self.centre):.10g}))"
        factor = "" if abs(self.weight) == 1 else f"{abs(self.weight):.6g}*"
        return f"{_sign(self.weight)} {factor}{body}"


@dataclass(frozen=True)
class Formula:
    terms: tuple[FormulaTerm, ...]

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.sensor for term in self.terms))

    def of(self, columns: Floats) -> Floats:
        """From rows × ``sensors`` to rows × 1."""
        values = (term.evaluate(columns[:, [self.sensors.index(term.sensor)]]) for term in self.terms)
        return reduce(add, values)

    def evaluate(self, table: Table) -> Floats:
        """The formula's value in each row; missing where one of its sensors is."""
        return self.of(table.matrix(self.sensors))[:, 0]

    def __str__(self) -> str:
        text = " ".join(map(str, self.terms))
        return text[2:] if text.startswith("+") else f"-{text[2:]}"


def quoted(name: str) -> str:
    """A sensor's name in a formula: in backticks if it could be read as a number or an expression."""
    return name if name.isidentifier() else f"`{name}`"


def _sign(number: float) -> str:
    return "-" if number < 0 else "+"
