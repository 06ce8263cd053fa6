"""A site: one structure and its gateway, as ``site.toml`` describes them."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from spanpulse.channels import Quantity
from spanpulse.errors import InputError
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.analysis import AnalysisSettings, ModeSettings
from spanpulse.settings.channels import ChannelSettings
from spanpulse.settings.events import EventSettings
from spanpulse.settings.geometry import GeometrySettings
from spanpulse.settings.notifications import NotificationSettings
from spanpulse.settings.section import Name, Section
from spanpulse.settings.sensors import SensorSettings
from spanpulse.settings.server import ServerSettings
from spanpulse.settings.storage import StorageSettings
from spanpulse.settings.toml_file import read_toml
from spanpulse.settings.training import TrainingSettings
from spanpulse.settings.updates import UpdateSettings
from spanpulse.settings.validation import validated
from spanpulse.times import HOUR_S, Period, zone
from spanpulse.units import HERTZ

FORMAT_VERSION = 1
FILE_NAME = "site.toml"
FLEET_DATABASE = "fleet"
MISSED_BEFORE_SILENCE = 3
"""One observation or heartbeat may be late, and one may be lost, before anyone is woken."""
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")


class StructureSettings(Section):
    """``name`` is any text. ``id`` names the database, users and folders, and by default follows from it."""

    name: Name
    id: str | None = None
    timezone: str = "UTC"

    @field_validator("id")
    @classmethod
    def _check_id(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(r"[a-z][a-z0-9_]{0,62}", given):
            raise ValueError("use up to 63 small letters, digits and underscores, starting with a letter")
        if given == FLEET_DATABASE:
            raise ValueError(f"{given!r} is the name of the fleet's own database")
        return given

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, given: str) -> str:
        zone(given)
        return given


class Site(Section):
    format_version: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    structure: StructureSettings
    analysis: AnalysisSettings = AnalysisSettings()
    sensors: tuple[SensorSettings, ...] = ()
    modes: tuple[ModeSettings, ...] = ()
    channels: tuple[ChannelSettings, ...] = ()
    geometry: GeometrySettings | None = None
    alarms: AlarmSettings = AlarmSettings()
    events: EventSettings = EventSettings()
    storage: StorageSettings = StorageSettings()
    server: ServerSettings | None = None
    updates: UpdateSettings = UpdateSettings()
    training: TrainingSettings = TrainingSettings()
    notifications: NotificationSettings = NotificationSettings()
    _path: Path = PrivateAttr(default=Path("site.toml"))

    @model_validator(mode="after")
    def _check(self) -> Site:
        for table, entries in (("sensors", self.sensors), ("modes", self.modes), ("channels", self.channels)):
            names = [entry.name for entry in entries]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"Two [[{table}]] are named {repeated[0]!r}; give each its own name")
        return self

    @field_validator("alarms")
    @classmethod
    def _date_works_in_utc(cls, alarms: AlarmSettings, known: ValidationInfo) -> AlarmSettings:
        """These settings travel on to judges and trainers, which know nothing of the site's zone."""
        if "structure" not in known.data:
            return alarms
        periods = (Period.parse(text, known.data["structure"].timezone) for text in alarms.exclude)
        return alarms.model_copy(update={"exclude": tuple(map(str, periods))})

    @property
    def id(self) -> str:
        name = unicodedata.normalize("NFKD", self.structure.name).translate(_PLAIN_PUNCTUATION)
        words = "_".join(re.findall(r"[a-z0-9]+", name.lower().encode("ascii", "ignore").decode()))[:40]
        return self.structure.id or f"s_{words}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"

    @property
    def database(self) -> str:
        return (self.server and self.server.database) or self.id

    @property
    def silent_after_s(self) -> float:
        """Unless it is stated, ``history.is_overdue`` allows longer for a logger's rows."""
        usual_s = self.analysis.interval_s
        return self.notifications.silent_after or max(HOUR_S, MISSED_BEFORE_SILENCE * usual_s)

    @property
    def unheard_after_s(self) -> float:
        """How long a gateway may send nothing at all, while no observation is due."""
        beats_s = MISSED_BEFORE_SILENCE * self.server.heartbeat_every if self.server else 0
        return self.notifications.silent_after or max(self.silent_after_s, beats_s)

    @property
    def is_simulated(self) -> bool:
        """Its observations then have a time of their own, which is not the wall clock's."""
        return any(sensor.driver in ("simulator", "replay") for sensor in self.sensors)

    @property
    def path(self) -> Path:
        return self._path

    @property
    def data_folder(self) -> Path:
        return self.resolve(self.storage.folder)

    def statements(self, names: Iterable[str]) -> list[ChannelSettings]:
        """What the file says of these columns: its modes, its sensors' labels, and ``[[channels]]``."""
        found = [
            ChannelSettings(name=mode.name, quantity=Quantity.FREQUENCY, unit=HERTZ) for mode in self.modes
        ]
        for name in names:
            owners = [sensor for sensor in self.sensors if f"{name}_".startswith(f"{sensor.name}_")]
            if owners:
                owner = max(owners, key=lambda sensor: len(sensor.name))
                found.append(ChannelSettings(name=name, label=owner.label or None, place=owner.place or None))
        return [*found, *self.channels]

    def resolve(self, path: Path) -> Path:
        """A path that the site file gives, relative to that file."""
        return self._path.parent / path.expanduser()


def load_site(path: Path | str) -> Site:
    """Read a ``site.toml``, or the one in a folder. Each driver checks its own settings when it starts."""
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"There is no site file {path}; `spanpulse init` writes one.")
    site = validated(Site, read_toml(path, "site file", FORMAT_VERSION), str(path))
    site._path = path.resolve()
    return site
