"""All that ``spanpulse trends`` finds: each channel's own trend, and the proxies of ageing."""

from dataclasses import replace

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.readers import join_weather
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.times import PeriodLike
from spanpulse_models.trends.analysis import TooLittleToSearch, TrendOptions, Trends, find_trends
from spanpulse_models.trends.rates import estimate_rates


def study_trends(
    table: Table,
    options: TrendOptions,
    *,
    baseline: PeriodLike | None = None,
    bundle: Bundle | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Trends:
    """The rates come from the ``bundle`` or the ``baseline``. A table may allow only one of the analyses."""
    if baseline is not None and bundle is not None:
        raise InputError(
            "A baseline is for training, and a bundle is trained already; give one or the other."
        )
    try:
        found, refusal = find_trends(table, options, on_progress=on_progress), None
    except TooLittleToSearch as error:
        found, refusal = Trends(table.time_s, [], [], [], [], too_short=False), error
    try:
        wanted = bundle.manifest.drivers if bundle else ()
        history = table if options.weather is None else join_weather(table, options.weather, wanted)
        return replace(found, rates=estimate_rates(history, baseline, bundle, options.channels))
    except InputError as error:
        if baseline is not None:
            raise
        if refusal:
            raise InputError(f"{refusal} {error}") from error
        return replace(found, without_rates=str(error))
