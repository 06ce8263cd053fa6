"""The functions behind ``spanpulse.identify``, ``train`` and the rest. They take what Python users have."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanpulse.errors import InputError
from spanpulse.inputs import Descriptions, as_names, as_options, as_records, as_table, is_paths
from spanpulse.times import PeriodLike, parse_duration

if TYPE_CHECKING:
    from spanpulse.bundle import Bundle
    from spanpulse.campaign import Campaign
    from spanpulse.comparison import Comparison
    from spanpulse.modal import Identification
    from spanpulse.settings.alarms import AlarmSettings
    from spanpulse.settings.sensors import SensorSettings
    from spanpulse.verdict import Assessment
    from spanpulse_cloud.archive import TrackedArchive
    from spanpulse_models.training import Training
    from spanpulse_models.trends import Trends


def identify(
    record: Any, band_hz: tuple[float, float] | None = None, *, rate_hz: float | None = None
) -> Identification | Campaign:
    """The modes in a Record, a DataFrame, an array as time × channel, files, or a campaign's file."""
    from spanpulse.modal import identify as identify_record

    if isinstance(record, str | PathLike) and Path(record).suffix.lower() == ".toml":
        from spanpulse.campaign import identify_campaign, read_plan
        from spanpulse.reading_options import ReadingOptions

        return identify_campaign(read_plan(Path(record)), _band(band_hz), ReadingOptions(rate_hz=rate_hz))
    return identify_record(as_records(record, rate_hz), _band(band_hz))


def compare(
    before: Any,
    after: Any = None,
    *,
    band_hz: tuple[float, float] | None = None,
    rate_hz: float | None = None,
    temperatures_c: tuple[float, float] | None = None,
    runs: tuple[int, int] | None = None,
) -> Comparison:
    """What changed between two visits. Each is what ``identify`` takes or gives, or a file of saved modes."""
    from spanpulse.comparison import as_visits, compare_visits
    from spanpulse.reading_options import ReadingOptions
    from spanpulse.visits import VisitOptions

    options = VisitOptions(ReadingOptions(rate_hz=rate_hz), _band(band_hz))
    later = None if after is None else as_visits(after, "after", options)
    return compare_visits(as_visits(before, "before", options), later, runs, temperatures_c)


def track(
    records: Any,
    output: str | PathLike[str] | None = None,
    *,
    window: str | float = "10min",
    band_hz: tuple[float, float] | None = None,
    rate_hz: float | None = None,
) -> TrackedArchive:
    """The modes of each window of files, folders, or what ``identify`` takes. ``output`` is a CSV file.

    It may start processes, so a script needs ``if __name__ == "__main__":``.
    """
    from spanpulse.reading_options import ReadingOptions
    from spanpulse.writers import write_record
    from spanpulse_cloud.archive import ArchiveOptions, track_archive

    window_s = parse_duration(window if isinstance(window, str) else f"{window}s")
    with tempfile.TemporaryDirectory() as scratch:
        if is_paths(records):
            paths = [Path(one) for one in (records if isinstance(records, list | tuple) else [records])]
        else:
            paths = []
            for number, record in enumerate(as_records(records, rate_hz)):
                paths.append(Path(scratch, f"record_{number}.npz"))
                write_record(record, paths[-1])
        options = ArchiveOptions(window_s, _band(band_hz), reading=ReadingOptions(rate_hz=rate_hz))
        return track_archive(paths, Path(output or Path(scratch, "modes.csv")), options)


def train(
    table: Any, baseline: PeriodLike, *, descriptions: Descriptions | None = None, **options: Any
) -> Training:
    """Learn the healthy behaviour from the ``baseline``, with ``options`` such as ``model``."""
    from spanpulse_models import training

    return training.train(as_table(table, descriptions), baseline, **options)


def assess(
    table: Any,
    bundle: Bundle | Training | str | PathLike[str] | None = None,
    alarms: AlarmSettings | None = None,
    sensors: Sequence[SensorSettings] = (),
    *,
    baseline: PeriodLike | None = None,
    descriptions: Descriptions | None = None,
    **options: Any,
) -> Assessment:
    """Judge a history by a ``bundle``, or by one trained on its ``baseline`` with ``train``'s options."""
    from spanpulse.settings.alarms import AlarmSettings
    from spanpulse.verdict import assess as assess_table

    if (bundle is None) == (baseline is None):
        raise InputError("Give either a bundle or a baseline, such as baseline='..2024-12-31'.")
    if bundle is not None and options:
        raise InputError(f"{next(iter(options))!r} is for training, and a bundle is trained already.")
    if not isinstance(alarms, AlarmSettings | None):
        raise InputError(f"The alarms must be AlarmSettings, not {alarms!r}.")
    history = as_table(table, descriptions)
    if baseline is not None:
        bundle = train(history, baseline, alarms=alarms or AlarmSettings(), **options)
    return assess_table(history, _as_bundle(bundle), alarms, sensors)


def trends(
    table: Any,
    *,
    baseline: PeriodLike | None = None,
    bundle: Bundle | Training | str | PathLike[str] | None = None,
    channels: Sequence[str] | None = None,
    weather: Any = None,
    **options: Any,
) -> Trends:
    """Each channel's trend, and ageing hidden under the weather, with ``options`` such as ``terms``."""
    from spanpulse_models.trends import TrendOptions, study_trends

    weather = None if weather is None else as_table(weather)
    search = as_options(
        TrendOptions, TrendOptions(channels=as_names(channels, "channels"), weather=weather), options
    )
    trained = None if bundle is None else _as_bundle(bundle)
    return study_trends(as_table(table), search, baseline=baseline, bundle=trained)


def _as_bundle(given: Any) -> Bundle:
    from spanpulse.bundle import Bundle

    if isinstance(given, str | PathLike):
        return Bundle.load(Path(given))
    bundle = getattr(given, "bundle", given)
    if not isinstance(bundle, Bundle):
        raise InputError(f"Give a Bundle, its path, or what train gave, not a {type(given).__name__}.")
    return bundle


def _band(band_hz: Any) -> tuple[float, float] | None:
    if band_hz is None:
        return None
    try:
        low, high = band_hz
        return float(low), float(high)
    except (TypeError, ValueError):
        raise InputError(f"A band is (lowest, highest) in Hz, not {band_hz!r}.") from None
