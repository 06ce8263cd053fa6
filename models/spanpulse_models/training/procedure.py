"""From a table and a baseline to a bundle."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.bundle import COHERENCE, ENVIRONMENT, Bundle, Manifest, Prediction
from spanpulse.display import Tabular
from spanpulse.errors import InputError
from spanpulse.inputs import as_names, as_options, as_table
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.times import Period, PeriodLike
from spanpulse_models.fitting.problem import ModelCandidate, StatisticalTest
from spanpulse_models.limits import fit_limits
from spanpulse_models.training.baseline import Baseline, choose_baseline
from spanpulse_models.training.catalogue import AUTO, Family, families
from spanpulse_models.training.comparison import Score
from spanpulse_models.training.creep import without_creep
from spanpulse_models.training.options import TrainingOptions
from spanpulse_models.training.preparation import Preparation, Prepared
from spanpulse_models.training.views import FittedView, fit_view

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Training(Tabular):
    """``held_out`` predicts each row of ``baseline`` by a fit that did not see its block of time."""

    bundle: Bundle
    baseline: Table
    held_out: Prediction
    views: Mapping[str, FittedView]
    notes: Sequence[str]

    @property
    def comparison(self) -> list[Score]:
        return [score for view in self.views.values() for score in view.scores]

    @property
    def findings(self) -> list[StatisticalTest]:
        return [finding for view in self.views.values() for finding in view.findings]

    def to_pandas(self) -> pd.DataFrame:
        """How well each model predicts each target."""
        import pandas as pd

        return pd.DataFrame(self.comparison)

    def in_brief(self) -> str:
        return self.bundle.in_brief()


def train(
    table: Table,
    baseline: PeriodLike,
    options: TrainingOptions | None = None,
    *,
    on_progress: OnProgress = lambda done, total: None,
    **keywords: Any,
) -> Training:
    """Learn the structure's healthy behaviour from the ``baseline``; no later row is looked at.

    Any field of the ``options``, such as ``model``, may be given as a keyword. Raises ``InputError``, or
    its kind ``TooLittleBaseline``.
    """
    options = as_options(TrainingOptions, options, keywords)
    wanted = families(options.model_name)
    chosen = choose_baseline(
        as_table(table),
        Period.of(baseline),
        options.excluded,
        as_names(options.targets, "targets"),
        as_names(options.drivers, "drivers"),
    )
    if len(chosen.targets) < 2 and options.model_name == AUTO:
        wanted = [family for family in wanted if family.view == ENVIRONMENT]
    preparation = Preparation(without_creep(chosen), options)
    views = _fit_views(preparation, wanted, on_progress)
    manifest = _manifest(chosen, preparation, views, options)
    held_out = Prediction(
        {name: view.held_out for name, view in views.items()}, preparation.environment.inputs.values
    )
    bundle = Bundle(manifest, {name: view.graph for name, view in views.items()})
    bundle.verify()
    limits = fit_limits(bundle, chosen.history, chosen.table, held_out, options.alarms, options.reference)
    return Training(bundle.revised(limits=limits), chosen.table, held_out, views, chosen.notes)


def _fit_views(
    preparation: Preparation, wanted: Sequence[Family], on_progress: OnProgress
) -> dict[str, FittedView]:
    weather = preparation.environment.problem
    plans: dict[str, tuple[Prepared, list[ModelCandidate]]] = {}
    for view in dict.fromkeys(family.view for family in wanted):
        rivals = [family for family in wanted if family.view == view]
        prepared = _prepare_coherence(preparation, rivals) if view == COHERENCE else preparation.environment
        named = {one.name: one for family in rivals for one in family.candidates(prepared.problem)}
        plans[view] = prepared, list(named.values())
    on_fit = _counter(on_progress, sum(len(candidates) for _, candidates in plans.values()))
    return {
        view: fit_view(view, prepared, candidates, prepared.problem.features[len(weather.features) :], on_fit)
        for view, (prepared, candidates) in sorted(plans.items(), reverse=True)
    }


def _prepare_coherence(preparation: Preparation, rivals: Sequence[Family]) -> Prepared:
    weather = preparation.environment.problem
    if len(weather.targets) < 2:
        raise InputError(
            f"This model predicts targets from one another, and there is only {weather.targets[0]}."
        )
    groups = [group for family in rivals for group in family.inputs(weather)]
    widest = {(group[0].kind, group[0].span_s): group for group in sorted(groups, key=len)}
    return preparation.coherence(list(widest.values()))


def _counter(on_progress: OnProgress, total: int) -> Callable[[], None]:
    done = count(1)
    return lambda: on_progress(next(done), total + 1)


def _manifest(
    baseline: Baseline, preparation: Preparation, views: Mapping[str, FittedView], options: TrainingOptions
) -> Manifest:
    table, problem = preparation.table, preparation.environment.problem
    return Manifest(
        structure=options.structure,
        version=options.version,
        model=options.model_name,
        targets=baseline.targets,
        drivers=baseline.drivers,
        descriptions=baseline.descriptions,
        baseline=Period(float(table.time_s[0]), float(table.time_s[-1])),
        rows=len(table),
        step_s=problem.step_s,
        ranges={
            name: (np.nanmin(table.column(name)), np.nanmax(table.column(name)))
            for name in preparation.channels
        },
        channels=preparation.channels,
        features=problem.features,
        views={name: fitted.view for name, fitted in views.items()},
        checks={name: fitted.check for name, fitted in views.items()},
    )
