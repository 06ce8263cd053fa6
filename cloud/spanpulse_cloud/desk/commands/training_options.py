"""The options that ``train`` and ``assess`` share, and the step from them to a training."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanpulse.errors import InputError
from spanpulse.terminal import progress, say
from spanpulse_cloud.options.common import names

if TYPE_CHECKING:
    from spanpulse.reading_options import ReadingOptions
    from spanpulse.settings.alarms import AlarmSettings
    from spanpulse.table import Table
    from spanpulse_models.options import ModelOptions
    from spanpulse_models.training import Training

_MODELS = "auto, linear, gp, ann, pinn, cointegration, lagged-mlp, leave-one-out or autoencoder."
_KERNELS = (
    "linear-plus-periodic (the default), linear-times-periodic, linear, additive-linear, periodic, "
    "quasi-periodic, squared-exponential, matern32, se-plus-periodic or se-times-periodic."
)

Baseline = Annotated[str | None, Option(metavar="START..END", help="When the structure was healthy.")]
Targets = Annotated[str | None, Option(metavar="A,B", help="What to model. Default: all but the drivers.")]
Drivers = Annotated[
    str | None, Option(metavar="C,D", help="What moves the targets, or 'none'. Default: weather and loads.")
]
Model = Annotated[str, Option(metavar="NAME", help=f"{_MODELS} Several, with commas, compete.")]
Kernel = Annotated[str | None, Option(metavar="NAME", help=f"For gp: {_KERNELS}")]
Slope = Annotated[
    str | None,
    Option(metavar="A=X,B=Y|FILE", help="For pinn: change per °C by target, or the JSON of 'calibrate'."),
]
Cointegrate = Annotated[
    str | None, Option(metavar="SERIES", help="For cointegration: targets (the default), or gp's residuals.")
]
Exclude = Annotated[
    list[str] | None, Option(metavar="START..END", help="Works on the structure. May be given several times.")
]
Seed = Annotated[int, Option(min=0, help="For the random parts of training.")]


def read_history(
    files: Sequence[Path], weather: Path | None, channels: Sequence[str], reading: ReadingOptions
) -> Table:
    """The table with the weather joined to it, and with the ``channels`` spelt as they are given."""
    from spanpulse.readers import join_weather, read_table, read_weather, respell

    table = respell(read_table(files, reading), channels)
    if weather is None:
        return table
    readings = read_weather(weather, reading.for_other_files())
    return join_weather(table, readings, channels)


def named_channels(targets: str | None, drivers: str | None) -> list[str]:
    return [*(names(targets) or ()), *(_drivers(drivers) or ())]


def train_from_options(
    table: Table,
    *,
    baseline: str | None,
    targets: str | None = None,
    drivers: str | None = None,
    model: str = "auto",
    kernel: str | None = None,
    slope: str | None = None,
    cointegrate: str | None = None,
    exclude: Sequence[str] | None = None,
    seed: int = 0,
    timezone: str | None = None,
    alarms: AlarmSettings | None = None,
    structure: str = "",
    version: int = 1,
) -> Training:
    """Train, with a progress bar, and say on standard error which channels were used."""
    from spanpulse.channels import by_quantity
    from spanpulse.readers import respell
    from spanpulse.settings.alarms import AlarmSettings
    from spanpulse.times import Period
    from spanpulse_models.training import train

    if baseline is None:
        raise InputError("Say when the structure was healthy, such as --baseline 2024-01-01..2024-12-31.")
    with progress("Training") as on_progress:
        training = train(
            respell(table, named_channels(targets, drivers)),
            Period.parse(baseline, timezone or "UTC"),
            targets=names(targets),
            drivers=_drivers(drivers),
            model=model,
            alarms=alarms or AlarmSettings(),
            structure=structure,
            version=version,
            options=_model_options(model, kernel, slope, cointegrate, seed),
            exclude=[Period.parse(works, timezone or "UTC") for works in exclude or ()],
            on_progress=on_progress,
        )
    manifest = training.bundle.manifest
    for role, channels in (("Targets", manifest.targets), ("Drivers", manifest.drivers)):
        say(f"{role}: {by_quantity(manifest.descriptions[name] for name in channels) or 'none'}.")
    for note in training.notes:
        say(note)
    return training


def _drivers(listed: str | None) -> list[str] | None:
    return [] if listed and listed.strip().lower() == "none" else names(listed)


def _model_options(
    model: str, kernel: str | None, slope: str | None, cointegrate: str | None, seed: int
) -> ModelOptions:
    from spanpulse_models.options import ModelOptions

    models, default = names(model.lower()) or (), ModelOptions()
    for option, value, used, user in (
        ("--kernel", kernel, "gp" in models or cointegrate == "residuals", "gp"),
        ("--slope", slope, "pinn" in models, "pinn"),
        ("--cointegrate", cointegrate, "cointegration" in models, "cointegration"),
    ):
        if value is not None and not used:
            raise InputError(f"{option} has no effect on this model; it goes with --model {user}.")
    slopes = _slopes(slope) if slope else {}
    return ModelOptions((kernel or default.kernel).lower(), cointegrate or default.cointegrate, slopes, seed)


def _slopes(text: str) -> dict[str, float]:
    import json

    from spanpulse.textfile import read_text

    document = None if "=" in text else read_text(Path(text))
    try:
        if document is None:
            return {
                name.strip(): float(slope) for name, slope in (one.split("=") for one in names(text) or ())
            }
        return {name: float(slope) for name, slope in json.loads(document)["slopes"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"--slope {text}: write f1=-0.001,f2=-0.002, or name a file of 'spanpulse calibrate --json'."
        ) from error
