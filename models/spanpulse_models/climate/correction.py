"""Correcting a run's bias against local observations, with ibicus. Every method keeps the run's warming."""

from __future__ import annotations

from spanpulse.arrays import Floats, Mask
from spanpulse_models.climate.local import LocalClimate, to_mean
from spanpulse_models.climate.runs import ClimateRun, Days, month_of, years_of

_FEWEST_DAYS_FOR_QUANTILES = 10 * 365
_FEWEST_YEARS_OF_A_RUN = 20


def method(run: ClimateRun, local: LocalClimate) -> str:
    if not local.observed:
        return "none"
    by_quantile = run.per_year > 12 and len(local.days) >= _FEWEST_DAYS_FOR_QUANTILES
    return "quantile delta mapping" if by_quantile else "linear scaling"


def corrected_days(run: ClimateRun, local: LocalClimate, daily_range_c: float) -> tuple[Days, Floats]:
    """A daily run as local daily means. With under ten years of observations, only means are matched."""
    days, daily_c = run.on_real_days()
    if not local.observed:
        return days, daily_c + to_mean(run.statistic, daily_range_c)
    from ibicus.debias import LinearScaling, QuantileDeltaMapping

    if method(run, local) == "linear scaling":
        debiaser = LinearScaling.from_variable("tas", running_window_length=61, running_window_step_length=15)
    else:
        debiaser = QuantileDeltaMapping.from_variable(
            "tas", running_window_length=31, running_window_over_years_of_cm_future_step_length=15
        )
    then = _alongside(years_of(days), local)
    return days, debiaser.apply_location(local.daily_c, daily_c[then], daily_c, local.days, days[then], days)


def corrected_means(run: ClimateRun, local: LocalClimate, daily_range_c: float) -> Floats:
    """A monthly or yearly run as local means."""
    if not local.observed:
        return run.temperature_c + to_mean(run.statistic, daily_range_c)
    from ibicus.debias import LinearScaling

    scale, then = LinearScaling.from_variable("tas").apply_on_seasonal_window, _alongside(run.years, local)
    if run.per_year == 1:
        return scale(local.monthly_c, run.temperature_c[then], run.temperature_c)
    means, months = run.temperature_c.copy(), month_of(run.years)
    for month in range(12):
        rows = months == month
        means[rows] = scale(local.monthly_c[[month]], run.temperature_c[then & rows], means[rows])
    return means


def _alongside(years: Floats, local: LocalClimate) -> Mask:
    """The run's years that match the observations', widened so that its own weather averages out."""
    first, last = years_of(local.days[[0, -1]])
    length = max(round(last - first), _FEWEST_YEARS_OF_A_RUN)
    start = max(min(round((first + last - length) / 2), int(years[-1]) + 1 - length), int(years[0]))
    end = min(start + length, max(round(last), start + _FEWEST_YEARS_OF_A_RUN))
    return (years >= start) & (years < end)
