"""Reading the TOML file of a finite-element model."""

from os import PathLike
from pathlib import Path

from spanpulse.settings.toml_file import read_toml
from spanpulse.settings.validation import validated
from spanpulse_models.calibration import FrameModel

FORMAT_VERSION = 1


def read_frame_model(path: str | PathLike[str]) -> FrameModel:
    return validated(FrameModel, read_toml(Path(path), "TOML model", FORMAT_VERSION), str(path))
