"""The models by name. Each is loaded when it is asked for, as some need libraries that are slow to import."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

from spanpulse.bundle import COHERENCE, ENVIRONMENT
from spanpulse.errors import InputError
from spanpulse.features import Feature
from spanpulse_models.fitting.problem import ModelCandidate, Problem

AUTO = "auto"


@dataclass(frozen=True)
class Family:
    """A module with ``candidates(problem)``, the simplest first; for coherence also ``inputs(problem)``."""

    view: str
    module: str
    prefix: str = ""

    def candidates(self, problem: Problem) -> list[ModelCandidate]:
        return self._function(f"{self.prefix}candidates")(problem)

    def inputs(self, problem: Problem) -> Sequence[Sequence[Feature]]:
        return self._function("inputs")(problem)

    def _function(self, name: str) -> Callable:
        return resolve_name(f"spanpulse_models.{self.view}.{self.module}:{name}")


MODELS = {
    AUTO: (Family(ENVIRONMENT, "regressions"), Family(COHERENCE, "peers")),
    "linear": (Family(ENVIRONMENT, "regressions", "linear_"),),
    "gp": (Family(ENVIRONMENT, "gp"),),
    "ann": (Family(ENVIRONMENT, "ann"),),
    "pinn": (Family(ENVIRONMENT, "pinn"),),
    "cointegration": (Family(COHERENCE, "cointegration"),),
    "lagged-mlp": (Family(COHERENCE, "lagged_mlp"),),
    "leave-one-out": (Family(COHERENCE, "leave_one_out"),),
    "autoencoder": (Family(COHERENCE, "autoencoder"),),
}


def families(model: str) -> list[Family]:
    """Those of one name, or of several with commas between them, which then compete as in ``auto``."""
    names = list(dict.fromkeys(name.strip().lower() for name in model.split(",")))
    for name in names:
        if name not in MODELS:
            raise InputError(f"Unknown model {name!r}; choose from {', '.join(MODELS)}.")
    return [family for name in MODELS if name in names for family in MODELS[name]]
