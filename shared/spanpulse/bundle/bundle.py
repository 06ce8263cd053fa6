"""Loading, checking and running a bundle."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import archive
from spanpulse.bundle.completion import GroupArrays, complete_groups
from spanpulse.bundle.graphs import Graph
from spanpulse.bundle.manifest import Check, Manifest
from spanpulse.bundle.prediction import Prediction, ViewPrediction
from spanpulse.channels import Channel
from spanpulse.columns import PROXY
from spanpulse.display import counted, some_of
from spanpulse.errors import InputError
from spanpulse.features import Features, compute_features, lookback_s, trusted
from spanpulse.files import write_whole
from spanpulse.table import Table
from spanpulse.times import readable
from spanpulse.units import convert, scale


class Bundle:
    """A structure's healthy behaviour. ``graphs`` holds the ONNX of each view and proxy, by name."""

    def __init__(self, manifest: Manifest, graphs: Mapping[str, bytes]) -> None:
        self.manifest = manifest
        self.graphs = dict(graphs)

    @classmethod
    def load(cls, path: Path | str) -> Bundle:
        """Read and verify a bundle's file."""
        try:
            with Path(path).open("rb") as file:
                content = file.read(archive.MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"Cannot read the bundle {path}: {error.strerror}.") from error
        if len(content) > archive.MAX_BYTES:
            raise InputError(f"{path} is larger than a bundle's limit of {archive.MAX_BYTES >> 20} MB.")
        bundle = cls(*archive.unpack(content, str(path)))
        bundle.verify()
        return bundle

    @classmethod
    def from_bytes(cls, content: bytes) -> Bundle:
        """Read a bundle without running anything in it; ``verify`` does that."""
        return cls(*archive.unpack(content, "The bundle"))

    def in_brief(self) -> str:
        manifest = self.manifest
        learnt = f"from {counted(manifest.rows, 'row')} up to {readable(manifest.baseline.end_s)}"
        return f"{some_of(manifest.targets)}; driven by {some_of(manifest.drivers) or 'nothing'}; {learnt}"

    def __repr__(self) -> str:
        return f"<Bundle: {self.in_brief()}>"

    def to_bytes(self) -> bytes:
        return archive.pack(self.manifest, self.graphs)

    def save(self, path: Path | str) -> None:
        write_whole(Path(path), self.to_bytes())

    def verify(self) -> None:
        """Raise ``InputError`` unless every graph gives, on this machine, what the trained model gave."""
        for name, graph in self._graphs.items():
            if name not in self.manifest.checks or not _passes(graph, self.manifest.checks[name]):
                raise InputError(f"The bundle is damaged: its {name} graph fails its test vectors.")

    def check_channels(self, names: Collection[str]) -> None:
        """Raise ``InputError`` if columns with these names are not what the bundle was trained on."""
        lacking = [driver for driver in self.manifest.drivers if driver not in names]
        if not any(target in names for target in self.manifest.targets):
            lacking = [*self.manifest.targets, *lacking]
        if lacking:
            raise InputError(
                f"The bundle is for other channels: it needs {', '.join(lacking)}, "
                f"and the columns are {', '.join(names) or 'none'}."
            )

    def inconvertible(self, table: Table) -> list[str]:
        """The columns whose unit cannot be converted to the bundle's."""
        found = []
        for name in filter(table.numbers.__contains__, self.manifest.descriptions):
            channel = self.manifest.descriptions[name]
            unit = _given_unit(table.channels[name], channel)
            try:
                scale(unit, channel.unit or unit)
            except ValueError:
                found.append(name)
        return found

    def conformed(self, table: Table) -> Table:
        """The table under the bundle's descriptions and in its units, with the table's own labels.

        A column that states no unit is taken to come as it did in training.
        """
        trained = {name: one for name, one in self.manifest.descriptions.items() if name in table.numbers}
        table = table.on_scales_of(trained)
        numbers, channels = dict(table.numbers), dict(table.channels)
        for name, channel in trained.items():
            own = table.channels[name]
            unit = _given_unit(own, channel)
            try:
                numbers[name] = convert(numbers[name], unit, channel.unit or unit)
            except ValueError:
                raise InputError(
                    f"{name} is in {unit}, and the bundle was trained on {channel.unit}; convert the column."
                ) from None
            least = own.least_change and own.least_change * scale(unit, channel.unit or unit)
            channels[name] = replace(
                channel,
                label=own.label or channel.label,
                place=own.place or channel.place,
                least_change=least or channel.least_change,
            )
        return Table(table.time_s, numbers, table.texts, channels=channels)

    def revised(self, **fields: Any) -> Bundle:
        """This bundle with fields of its manifest changed, such as ``version`` or ``limits``."""
        return Bundle(Manifest(**{**dict(self.manifest), **fields}), self.graphs)

    def with_proxies(self, proxies: Mapping[str, tuple[Sequence[str], bytes]]) -> Bundle:
        """This bundle with other proxies: by name, the channels that each takes and its graph."""
        graphs = {name: self.graphs[name] for name in self.manifest.views}
        checks = {name: self.manifest.checks[name] for name in self.manifest.views}
        for name, (channels, content) in proxies.items():
            if not re.fullmatch(rf"{PROXY}\w+", name):
                raise InputError(f"A proxy's name is {PROXY} and then letters or digits, not {name!r}.")
            graphs[name], checks[name] = content, self._proxy_check(channels, Graph(content))
        inputs = {name: tuple(channels) for name, (channels, _) in proxies.items()}
        return Bundle(self.revised(proxies=inputs, checks=checks).manifest, graphs)

    @cached_property
    def lookback_s(self) -> float:
        """How much of the past ``predict`` and the verdict can use."""
        manifest = self.manifest
        terms = [term.feature for term in manifest.limits.terms] if manifest.limits else []
        return lookback_s([*manifest.inputs, *terms], manifest.channels)

    def predict(self, table: Table, past: Table | None = None) -> Prediction:
        """What a healthy structure would give in each row. ``past`` holds the rows before the table's."""
        manifest = self.manifest
        features = compute_features(manifest.inputs, manifest.channels, table, past)
        return Prediction(
            {name: self._predict_view(name, features) for name in manifest.views},
            features.values[:, : len(manifest.features)],
            {name: self._predict_proxy(name, table) for name in manifest.proxies},
        )

    def _predict_view(self, name: str, features: Features) -> ViewPrediction:
        width = len(self.manifest.features) + len(self.manifest.views[name].peers)
        completed = complete_groups(
            features.values[:, :width], features.uncertainties[:, :width], self._groups[name]
        )
        return completed.prediction(*self._graphs[name](completed.inputs))

    def as_input(self, channel: str, values: Floats) -> Floats:
        """A table's values on the scale that the graphs take, which in format 1 may be °F or K."""
        known = self.manifest.channels.get(channel)
        return known.as_input(values) if known else values

    def _predict_proxy(self, name: str, table: Table) -> Floats:
        inputs = np.column_stack(
            [self.as_input(one, trusted(table, one)) for one in self.manifest.proxies[name]]
        )
        values = self._graphs[name](inputs)[0][:, 0]
        return np.where(np.isfinite(values) & ~np.isnan(inputs).any(axis=1), values, np.nan)

    def _proxy_check(self, channels: Sequence[str], graph: Graph) -> Check:
        ranges = (np.array(self.manifest.ranges.get(channel, (0.0, 1.0))) for channel in channels)
        inputs = np.transpose(list(map(self.as_input, channels, ranges)))
        outputs = graph(inputs)[0]
        finite = np.isfinite(outputs[:, 0])
        tolerance = 1e-6 * np.abs(outputs[finite]).max(initial=1.0)
        return Check(
            inputs=inputs[finite].tolist(), outputs=[outputs[finite].tolist()], tolerance=[tolerance]
        )

    @cached_property
    def _graphs(self) -> dict[str, Graph]:
        return {name: Graph(content) for name, content in self.graphs.items()}

    @cached_property
    def _groups(self) -> dict[str, list[GroupArrays]]:
        return {name: [group.arrays() for group in view.groups] for name, view in self.manifest.views.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        """A bundle travels between worker processes as its file: a runtime's session cannot."""
        return Bundle.from_bytes, (self.to_bytes(),)


def _given_unit(own: Channel, trained: Channel) -> str:
    return own.unit if own.states_unit or own.source_unit else _usual_unit(trained)


def _usual_unit(channel: Channel) -> str:
    return channel.at_source().unit if channel.states_unit else channel.unit


def _passes(graph: Graph, check: Check) -> bool:
    if not check.inputs:
        return True
    try:
        pairs = zip(graph(np.array(check.inputs)), check.outputs, strict=True)
        return all((np.abs(found - wanted) <= check.tolerance).all() for found, wanted in pairs)
    except ValueError:
        return False
