"""The past under the names that the channels have now, so that a renamed channel keeps its seasons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.bundle import Bundle, Manifest
from spanpulse.columns import FAULT, RESIDUAL, TOTAL_CHANGE
from spanpulse.exchange.logbook import Entry, EntryKind, present_name, with_name_replaced
from spanpulse.table import Table


class Renamings:
    def __init__(self, logbook: Iterable[Entry]) -> None:
        self.entries = [entry for entry in logbook if entry.kind == EntryKind.RENAMED]

    @property
    def old_names(self) -> list[str]:
        return [entry.channels[0] for entry in self.entries]

    def names(self, channels: Sequence[str], time_s: float) -> tuple[str, ...]:
        """What the channels that had these names at ``time_s`` are called now."""
        later = [entry for entry in self.entries if entry.happened_s > time_s]
        return tuple(present_name(later, name) for name in channels)

    def table(self, table: Table) -> Table:
        """Each old name's values, faults and changes, up to its renaming, are moved to the new name."""
        for entry in self.entries:
            old, new, before = entry.channels[0], entry.new_name, table.time_s < entry.happened_s
            if old not in table.numbers:
                continue
            numbers, faults = {}, table.text(old + FAULT)
            for ending in (one for one in ("", RESIDUAL, TOTAL_CHANGE) if old + one in table.numbers):
                values = table.column(old + ending)
                numbers[new + ending] = np.where(before, values, table.column_or_nan(new + ending))
                numbers[old + ending] = np.where(before, np.nan, values)
            texts = {
                new + FAULT: np.where(before, faults, table.text(new + FAULT)),
                old + FAULT: np.where(before, "", faults),
            }
            channels = {new: replace(table.channels[old], name=new), **table.channels}
            table = Table(
                table.time_s, {**table.numbers, **numbers}, {**table.texts, **texts}, channels=channels
            )
        return table

    def bundle(self, bundle: Bundle) -> Bundle:
        """The same object if it has no old name. Its graphs go by position, so only the manifest changes."""
        for entry in self.entries:
            old, manifest = entry.channels[0], bundle.manifest
            names = {*manifest.targets, *manifest.drivers}
            if old in names and entry.new_name not in names:
                fields = with_name_replaced(manifest.model_dump(), old, entry.new_name)
                bundle = Bundle(Manifest.model_validate(fields), bundle.graphs)
        return bundle
