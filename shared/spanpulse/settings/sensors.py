"""``[[sensors]]``: what is attached to the gateway, and where."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict

from spanpulse.settings.section import Name, Section

Moment = Annotated[
    str, BeforeValidator(lambda value: value.isoformat() if isinstance(value, date) else value)
]
"""A date or time, with or without quotes."""


def is_path(key: str, value: Any) -> bool:
    """Whether this setting of a driver names a file or folder."""
    return isinstance(value, str) and (key in ("file", "folder") or key.endswith("_file"))


class SensorSettings(Section):
    """A sensor's channels are named ``<name>_<axis>``. Its other keys are its driver's to check."""

    model_config = ConfigDict(extra="allow")

    name: Name
    driver: Annotated[Name, AfterValidator(str.lower)]
    label: str = ""
    position_m: tuple[float, float, float] | None = None

    @property
    def place(self) -> str:
        return f"at {', '.join(f'{metres:g}' for metres in self.position_m)} m" if self.position_m else ""

    @property
    def driver_settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def paths(self) -> dict[str, Path]:
        """Its settings that name a file or folder, by key."""
        return {key: Path(value) for key, value in self.driver_settings.items() if is_path(key, value)}

    @property
    def credential_files(self) -> list[Path]:
        """The passwords and certificates with which it reaches another system."""
        return [path for key, path in self.paths.items() if key.endswith("_file")]
