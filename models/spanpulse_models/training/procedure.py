"""From a table and a baseline to a bundle."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.bundle import COHERENCE, ENVIRONMENT, Bundle, Manifest, ViewPredictions
from spanpulse.display import Tabular
from spanpulse.errors import InputError
from spanpulse.inputs import as_names, as_options, as_table
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.threads import one_thread
from spanpulse.times import Period, PeriodLike
from spanpulse_models.fitting.problem import ModelCandidate, Problem, StatisticalTest
from spanpulse_models.limits import fit_limits
from spanpulse_models.training.baseline import Baseline, choose_baseline
from spanpulse_models.training.catalogue import AUTO, Family, families
from spanpulse_models.training.comparison import Score
from spanpulse_models.training.creep import without_creep
from spanpulse_models.training.group_fit import fit_group
from spanpulse_models.training.options import TrainingOptions
from spanpulse_models.training.preparation import Preparation, Prepared
from spanpulse_models.training.views import FittedView, join_groups

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Training(Tabular):
    """``held_out`` predicts each row of ``baseline`` by a fit that did not see its block of time."""

    bundle: Bundle
    baseline: Table
    held_out: ViewPredictions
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


@one_thread()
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
    manifest, views = _fit_models(chosen, wanted, options, on_progress)
    held_out = ViewPredictions({name: view.held_out for name, view in views.items()})
    bundle = Bundle(manifest, {name: view.graph for name, view in views.items()})
    bundle.verify()
    rows = chosen.table
    limits = fit_limits(bundle, chosen.history, rows, held_out, options.alarms, options.reference)
    return Training(bundle.revised(limits=limits), rows, held_out, views, chosen.notes)


def _fit_models(
    baseline: Baseline, wanted: Sequence[Family], options: TrainingOptions, on_progress: OnProgress
) -> tuple[Manifest, dict[str, FittedView]]:
    rivals = {view: [family for family in wanted if family.view == view] for view in (ENVIRONMENT, COHERENCE)}
    if rivals[COHERENCE] and len(baseline.targets) < 2:
        raise InputError(
            f"This model predicts targets from one another, and there is only {baseline.targets[0]}."
        )
    preparation = Preparation(without_creep(baseline), options)
    views, done = {}, 0.0
    total = len(baseline.targets) * (1 + sum(map(bool, rivals.values())))  # the limits count as a view

    def on_fit(targets: int, share: float) -> None:
        nonlocal done
        done += targets * share
        on_progress(round(100 * done / total), 100)

    for view in filter(rivals.get, rivals):
        groups = [
            fit_group(view, one, _candidates(rivals[view], one.problem), partial(on_fit, len(one.targets)))
            for one in _prepared(preparation, view, rivals[view])
        ]
        views[view] = join_groups(groups, shared=len(preparation.environment.problem.features))
    return _manifest(baseline, preparation, views, options), views


def _prepared(preparation: Preparation, view: str, rivals: Sequence[Family]) -> Iterator[Prepared]:
    """The problem of each of a view's groups, made when its turn comes."""
    if view == ENVIRONMENT:
        yield preparation.environment
        return
    for targets in preparation.target_groups():
        problem = preparation.narrowed(targets)
        peer_sets = [peer_set for family in rivals for peer_set in family.inputs(problem)]
        widest = {(one[0].kind, one[0].span_s): one for one in sorted(peer_sets, key=len)}
        yield preparation.coherence(targets, list(widest.values()))


def _candidates(rivals: Sequence[Family], problem: Problem) -> list[ModelCandidate]:
    return list({one.name: one for family in rivals for one in family.candidates(problem)}.values())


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
