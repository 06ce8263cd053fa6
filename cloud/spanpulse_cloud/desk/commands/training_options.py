"""The options that ``train`` and ``assess`` share, and the step from them to a training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanpulse.errors import InputError
from spanpulse.terminal import progress, say
from spanpulse_cloud.desk.commands.file_options import names_or_none
from spanpulse_cloud.options.common import names
from spanpulse_cloud.options.groups import option_group

if TYPE_CHECKING:
    from spanpulse.reading_options import ReadingOptions
    from spanpulse.table import Table
    from spanpulse_models.training import Training, TrainingOptions

_MODELS = "auto, linear, gp, ann, pinn, cointegration, lagged-mlp, leave-one-out or autoencoder."
_KERNELS = (
    "linear-periodic-frost (the default), linear-plus-periodic, linear-times-periodic, linear, "
    "additive-linear, periodic, quasi-periodic, squared-exponential, matern32, "
    "se-plus-periodic or se-times-periodic."
)


@dataclass(frozen=True)
class TrainingFlags:
    """The training options of a command, as they were typed."""

    baseline: Annotated[str | None, Option(metavar="START..END", help="When the structure was healthy.")] = (
        None
    )
    targets: Annotated[
        str | None, Option(metavar="A,B", help="The channels to judge. Default: all but the drivers.")
    ] = None
    drivers: Annotated[
        str | None,
        Option(metavar="C,D", help="The channels that explain them, or 'none'. Default: weather and loads."),
    ] = None
    model: Annotated[str, Option(metavar="NAME", help=f"{_MODELS} Of several, the best is kept.")] = "auto"
    kernel: Annotated[str | None, Option(metavar="NAME", help=f"For gp: {_KERNELS}")] = None
    slope: Annotated[
        str | None,
        Option(metavar="A=X,B=Y|FILE", help="For pinn: each target's change per °C, or calibrate's JSON."),
    ] = None
    cointegrate: Annotated[
        str | None,
        Option(metavar="SERIES", help="For cointegration: targets (the default), or gp's residuals."),
    ] = None
    exclude: Annotated[
        list[str] | None,
        Option(metavar="START..END", help="Leave out a period of works. May be given several times."),
    ] = None
    seed: Annotated[int, Option(min=0, help="The seed for the random parts of training.")] = 0

    @property
    def given(self) -> list[str]:
        """The names of those that differ from their defaults."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    @property
    def channels(self) -> list[str]:
        """The targets and drivers that were named."""
        return [*(names(self.targets) or ()), *(names_or_none(self.drivers) or ())]

    @property
    def slope_file(self) -> Path | None:
        return Path(self.slope) if self.slope and "=" not in self.slope else None


DEFAULT_TRAINING = TrainingFlags()

trains = option_group("flags", TrainingFlags)
"""Gives a command the training options, which it receives together as its parameter ``flags``."""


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


def train_from_flags(table: Table, flags: TrainingFlags, timezone: str | None, **further: Any) -> Training:
    """Train, with a progress bar, and say on standard error which channels were used.

    ``further`` are the fields of ``TrainingOptions`` that only one command has.
    """
    from spanpulse.channels import by_quantity
    from spanpulse.readers import respell
    from spanpulse.times import Period
    from spanpulse_models.training import train

    if flags.baseline is None:
        raise InputError("Say when the structure was healthy, such as --baseline 2024-01-01..2024-12-31.")
    baseline, options = Period.parse(flags.baseline, timezone or "UTC"), _options(flags, timezone or "UTC")
    with progress("Training") as on_progress:
        training = train(
            respell(table, flags.channels), baseline, options, on_progress=on_progress, **further
        )
    manifest = training.bundle.manifest
    for role, channels in (("Targets", manifest.targets), ("Drivers", manifest.drivers)):
        say(f"{role}: {by_quantity(manifest.descriptions[name] for name in channels) or 'none'}.")
    for note in training.notes:
        say(note)
    return training


def _options(flags: TrainingFlags, timezone: str) -> TrainingOptions:
    from spanpulse.times import Period
    from spanpulse_models.training import TrainingOptions

    _check_model_flags(flags)
    return TrainingOptions(
        targets=names(flags.targets),
        drivers=names_or_none(flags.drivers),
        model=flags.model,
        exclude=[Period.parse(works, timezone) for works in flags.exclude or ()],
        kernel=(flags.kernel or TrainingOptions.kernel).lower(),
        cointegrate=flags.cointegrate or TrainingOptions.cointegrate,
        slopes=_slopes(flags.slope, flags.slope_file) if flags.slope else {},
        seed=flags.seed,
    )


def _check_model_flags(flags: TrainingFlags) -> None:
    models = names(flags.model.lower()) or ()
    for name, used, user in (
        ("kernel", "gp" in models or flags.cointegrate == "residuals", "gp"),
        ("slope", "pinn" in models, "pinn"),
        ("cointegrate", "cointegration" in models, "cointegration"),
    ):
        if name in flags.given and not used:
            raise InputError(f"--{name} has no effect on this model; it goes with --model {user}.")


def _slopes(text: str, file: Path | None) -> dict[str, float]:
    import json

    from spanpulse.textfile import read_text

    document = read_text(file) if file else None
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
