"""What reaches a gateway besides a bundle, and where both sides look for signed updates."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Self

from pydantic import ValidationError, field_validator

from spanpulse.errors import InputError
from spanpulse.exchange.logbook import Entry, present_name, works
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.remote import OrderedSettings
from spanpulse.settings.section import Section
from spanpulse.settings.site import Site

ORDERS_TARGET = "orders.json"
BUNDLE_TARGET = "bundle.zip"
ORDERS_FORMAT = 2


class Document(Section):
    """A stored JSON document. One that a newer Spanpulse wrote is refused as such."""

    format_version: int = 1

    @classmethod
    def parse(cls, content: bytes, source: object) -> Self:
        try:
            fields = json.loads(content)
            if fields["format_version"] > cls.model_fields["format_version"].default:
                raise InputError(f"{source} has format {fields['format_version']}; upgrade Spanpulse.")
            return cls.model_validate(fields)
        except (ValidationError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise InputError(f"{source} is damaged: {error}") from error

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode()


class Closure(Section):
    """A person has closed an incident."""

    id: str
    incident: str
    time_s: float


class Rebaseline(Section):
    """A person has accepted how these channels (if none is named, all) behave from ``time_s`` on.

    ``seen_s`` is the time of the latest observation then: incidents raised after it are not accepted.
    """

    id: str
    time_s: float
    seen_s: float
    channels: tuple[str, ...] = ()


class Decisions(Section):
    """What people have decided. Nothing is ever taken out of these lists."""

    closures: tuple[Closure, ...] = ()
    rebaselines: tuple[Rebaseline, ...] = ()
    logbook: tuple[Entry, ...] = ()

    @property
    def count(self) -> int:
        return len(self.closures) + len(self.rebaselines) + len(self.logbook)

    def without(self, other: Decisions) -> Decisions:
        """Those of these decisions that the other lacks."""
        lists = {}
        for name in Decisions.model_fields:
            known = {one.id for one in getattr(other, name)}
            lists[name] = tuple(one for one in getattr(self, name) if one.id not in known)
        return Decisions(**lists)

    def including(self, other: Decisions) -> Self:
        """These decisions, and the other's as well."""
        more = other.without(self)
        lists = {
            name: tuple(sorted((*getattr(self, name), *getattr(more, name)), key=lambda one: one.time_s))
            for name in Decisions.model_fields
            if getattr(more, name)
        }
        return self.model_copy(update=lists)


class Orders(Document, Decisions):
    """Every order so far, so that a gateway may miss any number of updates. ``serial`` only rises."""

    format_version: int = ORDERS_FORMAT
    structure: str
    serial: int = 0
    alarms: AlarmSettings | None = None
    settings: OrderedSettings | None = None

    @field_validator("format_version")
    @classmethod
    def _upgrade(cls, version: int) -> int:
        """Format 2 only adds fields."""
        return ORDERS_FORMAT

    def amend(self, alarms: AlarmSettings) -> AlarmSettings:
        """These settings with the logbook's works excluded, and with limits that follow renamed channels."""
        limits = tuple(
            limit.model_copy(update={"channel": present_name(self.logbook, limit.channel)})
            for limit in alarms.limits
        )
        exclude = (*alarms.exclude, *map(str, works(self.logbook)))
        return alarms.model_copy(update={"limits": limits, "exclude": exclude})


def may_have(site: Site, channel: str) -> bool:
    """Whether a gateway with the site's sensors and modes could report a channel of this name."""
    return is_of_a_mode(site, channel) or any(channel.startswith(f"{each.name}_") for each in site.sensors)


def is_of_a_mode(site: Site, column: str) -> bool:
    modes = "|".join([r"f\d+", *(re.escape(mode.name) for mode in site.modes)])
    return bool(re.fullmatch(f"({modes})(_.+)?", column))


def service_folder(site: Site) -> Path:
    return site.resolve(site.updates.service_folder) / site.id


def repository_folder(site: Site) -> Path:
    """The public part of the service's folder: what the front serves, and what goes on a USB stick."""
    return service_folder(site) / "repository"


def root_file(site: Site) -> Path:
    """The root metadata from which a gateway's trust starts."""
    return site.resolve(site.updates.root_file or Path(f"{site.id}.root.json"))
