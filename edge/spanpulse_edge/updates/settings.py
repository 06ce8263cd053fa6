"""Settings that came by order. They are on trial until a window has been judged with them.

Of a section in the gateway's own file and the same section in an order, the later change is in force.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spanpulse.errors import InputError
from spanpulse.exchange.orders import Document, Orders
from spanpulse.files import write_whole
from spanpulse.settings.remote import (
    OrderedSection,
    OrderedSettings,
    differing_keys,
    section_hash,
    travelling_sections,
    with_paths_from,
    with_sections,
)
from spanpulse.settings.site import Site

log = logging.getLogger(__name__)

_MOST_STARTS_ON_TRIAL = 3
"""A power cut may end one trial or two. More are the settings' doing, as when they exhaust the memory."""
_MOST_DIFFERENCES = 12


class TakenSection(OrderedSection):
    """``replaces`` is the hash of the site file's own section when the order was taken up."""

    replaces: str


class SettingsRecord(Document):
    """``starts`` counts the starts on trial that did not end cleanly.

    The sections up to ``undone_serial`` that are not ``accepted`` were undone, for the ``reason`` given.
    """

    accepted: dict[str, TakenSection] = {}  # noqa: RUF012 - pydantic copies it
    trial: dict[str, TakenSection] = {}  # noqa: RUF012
    starts: int = 0
    undone_serial: int = 0
    reason: str = ""


class RemoteSettings:
    """``own_site`` is the gateway's own file. A record that cannot be saved holds until the stop."""

    def __init__(self, site: Site) -> None:
        self.own_site, self._path = site, site.data_folder / "updates" / "settings.json"
        self._own = with_paths_from(site.path.parent, travelling_sections(site))
        self._record = self._read()

    @property
    def on_trial(self) -> bool:
        return bool(self._record.trial)

    @property
    def problem(self) -> str:
        reason = self._record.reason
        return f"The settings that the server sent did not work, and were undone. {reason}" if reason else ""

    def in_force(self) -> Site:
        """If the own file has been edited so that accepted sections no longer fit, it holds alone."""
        try:
            return self._site_with(self._record.accepted | self._record.trial)
        except InputError as error:
            log.error(
                "The settings from the server do not fit %s, so only that file is used: %s",
                self.own_site.path,
                error,
            )
            return self.own_site

    def has_new_sections(self, orders: Orders) -> bool:
        return bool(new := self._new_sections(orders)) and _serials(new) != _serials(self._record.trial)

    def put_on_trial(self, orders: Orders) -> None:
        """Check what is newly ordered, and put it on trial."""
        if not self.has_new_sections(orders):
            return
        new = self._new_sections(orders)
        self._save(trial=new, starts=0, reason="")
        try:
            if self._site_with(self._record.accepted | new) == self._site_with(self._record.accepted):
                self.accept()
        except InputError as error:
            self.undo(str(error))

    def note_start(self) -> None:
        if self._record.starts >= _MOST_STARTS_ON_TRIAL:
            self.undo(f"The agent crashed or lost power {self._record.starts} times while trying them.")
        elif self.on_trial:
            self._save(starts=self._record.starts + 1)

    def note_clean_stop(self) -> None:
        self._save(starts=0)

    def accept(self) -> None:
        self._save(accepted=self._record.accepted | self._record.trial, trial={}, starts=0)

    def undo(self, reason: str) -> None:
        """They are not tried again until the server orders something further."""
        serial = max(_serials(self._record.trial).values(), default=self._record.undone_serial)
        self._save(trial={}, starts=0, undone_serial=serial, reason=reason)
        log.error("%s", self.problem)

    def differences(self, orders: Orders) -> list[str]:
        """Where the settings in force are not those of the server's site file."""
        if orders.settings is None:
            return []
        ordered = self._values(orders.settings)
        here = with_paths_from(self.own_site.path.parent, travelling_sections(self.in_force()))
        found = [
            f"{key} is {_shown(key, own)} on the gateway and {_shown(key, other)} on the server"
            for key, own, other in differing_keys({name: here.get(name) for name in ordered}, ordered)
        ]
        more = len(found) - _MOST_DIFFERENCES
        return [*found[:_MOST_DIFFERENCES], f"{more} more keys differ"] if more > 0 else found

    def _new_sections(self, orders: Orders) -> dict[str, TakenSection]:
        """A restored server may order an older section than the gateway has. That is passed over."""
        if orders.settings is None:
            return {}
        accepted, values = _serials(self._record.accepted), self._values(orders.settings)
        new = {
            name: TakenSection(value=values[name], serial=one.serial, replaces=self._own_hash(name))
            for name, one in orders.settings.sections.items()
            if one.serial > accepted.get(name, 0)
        }
        return new if max(_serials(new).values(), default=0) > self._record.undone_serial else {}

    def _values(self, settings: OrderedSettings) -> dict[str, Any]:
        """On the server's own box, relative paths start from the server's site file."""
        on_the_server = settings.data_folder == str(self.own_site.data_folder)
        folder = Path(settings.folder) if on_the_server else self.own_site.path.parent
        return with_paths_from(folder, {name: one.value for name, one in settings.sections.items()})

    def _site_with(self, taken: Mapping[str, TakenSection]) -> Site:
        sections = {
            name: one.value
            for name, one in taken.items()
            if one.replaces == self._own_hash(name) and one.value != self._own.get(name)
        }
        return with_sections(self.own_site, sections)

    def _own_hash(self, name: str) -> str:
        return section_hash(self._own.get(name))

    def _read(self) -> SettingsRecord:
        """If it is damaged, the orders are taken up again."""
        try:
            return SettingsRecord.parse(self._path.read_bytes(), self._path)
        except FileNotFoundError:
            return SettingsRecord()
        except (OSError, InputError) as error:
            log.warning("%s", error)
            return SettingsRecord()

    def _save(self, **changes: object) -> None:
        before, self._record = self._record, self._record.model_copy(update=changes)
        try:
            if self._record != before:
                write_whole(self._path, self._record.to_bytes())
        except OSError as error:
            log.error("The settings from the server could not be saved: %s", error)


def _serials(sections: Mapping[str, OrderedSection]) -> dict[str, int]:
    return {name: one.serial for name, one in sections.items()}


def _shown(key: str, value: Any) -> str:
    if value is None:
        return "left out"
    if isinstance(value, str) and re.fullmatch(r"\d+\.\d{6}s", value):  # How a duration is stored
        return f"{float(value[:-1]):g} s"
    return "set" if isinstance(value, dict) or "password" in key else repr(value)[:80]
