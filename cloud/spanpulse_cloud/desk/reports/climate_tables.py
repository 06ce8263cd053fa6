"""The tables and the conclusion of ``spanpulse climate``, for the terminal and the page alike."""

from collections.abc import Iterator

from spanpulse_cloud.pages.listing import Listing
from spanpulse_models.climate import Crossing, Projection, ScenarioOutlook, Spread, TargetOutlook

_SCENARIO_HEADERS = (
    "Scenario",
    "Models",
    "Years",
    "1981–2010, raw (°C)",
    "2070–2099, raw (°C)",
    "Warming (°C a decade)",
    "Outside the trained range",
)
_TARGET_HEADERS = (
    "Target",
    "Now",
    "Change a decade",
    "% a decade",
    "By the end",
    "Detectable in",
    "Ageing limit in",
    "A decade, in days of fatigue",
)


def tables(projection: Projection) -> Iterator[Listing]:
    title = f"Scenarios (± between models; bias correction: {', '.join(projection.bias_correction)})"
    yield Listing(title, _SCENARIO_HEADERS, [_scenario_row(scenario) for scenario in projection.scenarios])
    for scenario in projection.scenarios:
        title = f"{scenario.scenario}: the effect of warming, if it were not removed"
        yield Listing(title, _TARGET_HEADERS, [_target_row(target) for target in scenario.targets])


def conclusion(projection: Projection) -> str:
    changes = [
        (target.percent_per_decade.mean, scenario.scenario, target)
        for scenario in projection.scenarios
        for target in scenario.targets
        if target.percent_per_decade
    ]
    if not changes:
        return "None of the targets is a frequency, so there is no comparison with fatigue."
    percent, name, target = max(changes, key=lambda change: abs(change[0]))
    return (
        f"Warming moves {target.target} most, by {percent:+.3f} % a decade under {name}. Fatigue of "
        f"{projection.fatigue_percent_per_year:g} % a year does as much in "
        f"{target.fatigue_days_per_decade_of_warming:.0f} days"
        + (
            f", and is detectable after {days:.0f} days."
            if (days := target.fatigue_days_to_detectable)
            else "."
        )
    )


def _scenario_row(scenario: ScenarioOutlook) -> tuple[object, ...]:
    return (
        scenario.scenario,
        len(scenario.models),
        f"{scenario.first_year}–{scenario.last_year}",
        _number(scenario.raw_1981_2010_c, ".2f"),
        _number(scenario.raw_2070_2099_c, ".2f"),
        _spread(scenario.warming_c_per_decade, ".2f"),
        f"{scenario.outside_range_at_start:.1%} → {scenario.outside_range_at_end:.1%}",
    )


def _target_row(target: TargetOutlook) -> tuple[object, ...]:
    return (
        f"{target.target} ({target.unit})" if target.unit else target.target,
        f"{target.present:.5g}",
        _spread(target.change_per_decade, ".2g"),
        _spread(target.percent_per_decade, ".3f"),
        _spread(target.change_by_end, ".2g"),
        _crossing(target.reaches_detectable),
        _crossing(target.reaches_ageing_limit),
        _number(target.fatigue_days_per_decade_of_warming, ".1f"),
    )


def _number(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)


def _spread(spread: Spread | None, style: str) -> str:
    if spread is None:
        return "–"
    return f"{spread.mean:+{style}}" + ("" if spread.std is None else f" ± {spread.std:{style}}")


def _crossing(crossing: Crossing | None) -> str:
    if crossing is None:
        return "–"
    if crossing.year is None:
        return (
            f"{crossing.share_of_models:.0%} of models, from {crossing.earliest}"
            if crossing.earliest
            else "not reached"
        )
    return f"{crossing.year}" + (
        f" (earliest {crossing.earliest})" if crossing.earliest != crossing.year else ""
    )
