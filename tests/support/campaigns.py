"""A footbridge with known shapes, tested with roving sensors; and the Weimar frame's campaign file."""

import csv
from dataclasses import dataclass, field

import numpy as np
import tomli_w
from scipy import fft

from spanpulse import Record

RATE_HZ = 50.0
LENGTH_M, WIDTH_M, STATIONS = 60.0, 4.0, 11
NODES = {
    f"{side}{station}": (LENGTH_M * station / STATIONS, y, 0.0)
    for side, y in (("L", WIDTH_M / 2), ("R", -WIDTH_M / 2))
    for station in range(STATIONS + 1)
}
LINES = [[f"{side}{station}" for station in range(STATIONS + 1)] for side in "LR"] + [
    [f"L{station}", f"R{station}"] for station in range(STATIONS + 1)
]
# Frequency, half-waves along the deck, and the shares of sway, heave and twist. Two modes lie 3 % apart.
MODES = (
    (1.9, 1, (0, 1, 0)),
    (2.9, 1, (1, 0, 0.2)),
    (5.2, 2, (0, 1, 0)),
    (5.36, 1, (0.1, 0, 1)),
    (9.4, 3, (0, 1, 0)),
    (12.1, 2, (0.1, 0, 1)),
)
FREQUENCIES_HZ = np.array([mode[0] for mode in MODES])
SKEWED = (0.0, 0.6, 0.8)
REFERENCES = (("L3", (0, 0, 1)), ("R4", (0, 0, 1)), ("L3", (0, -1, 0)))
POOR_REFERENCES = (REFERENCES[0], ("R9", (0, 0, 1)), REFERENCES[2])  # the close modes look alike to these


def true_shapes(dofs):
    """Modes × entries, for pairs of node and direction."""
    shapes = np.zeros((len(MODES), len(dofs)))
    for row, (_, waves, (sway, heave, twist)) in enumerate(MODES):
        for column, (node, direction) in enumerate(dofs):
            x, y, _ = NODES[node]
            motion = np.array([0, sway, heave + twist * y / (WIDTH_M / 2)])
            shapes[row, column] = np.sin(waves * np.pi * x / LENGTH_M) * motion @ direction
    return shapes


def simulate(shapes, frequencies_hz, rng, *, velocity=False, duration_s=400.0, noise=0.1, sizes=1.0):
    """Acceleration in m/s², or for the channels marked in ``velocity``, its integral in mm/s."""
    count = round(duration_s * RATE_HZ)
    hz = fft.rfftfreq(2 * count, 1 / RATE_HZ)
    ratio = hz / np.asarray(frequencies_hz)[:, None]
    lines = fft.rfft(rng.normal(size=(len(ratio), 2 * count))) * ratio**2 / (1 - ratio**2 + 0.02j * ratio)
    lines *= 0.01 * np.reshape(sizes, (-1, 1)) / fft.irfft(lines).std(axis=1, keepdims=True)
    lines = shapes.T @ lines
    lines[np.broadcast_to(velocity, len(lines)), 1:] *= 1000 / (2j * np.pi * hz[1:])
    samples = fft.irfft(lines)[:, :count].T
    return samples + noise * samples.std(axis=0) * rng.normal(size=samples.shape)


def visit(seed, changes=0.0, duration_s=400.0, gains=1.0, sizes=1.0):
    """A record of seven vertical channels, with the frequencies changed by these fractions."""
    dofs = [(node, (0, 0, 1)) for node in ("L1", "L3", "L5", "L7", "R2", "R6", "R9")]
    shapes, rng = true_shapes(dofs) * gains, np.random.default_rng(seed)
    samples = simulate(shapes, FREQUENCIES_HZ * (1 + changes), rng, duration_s=duration_s, sizes=sizes)
    return Record(samples, RATE_HZ, [node for node, _ in dofs], ["m/s2"] * len(dofs))


@dataclass(frozen=True)
class Footbridge:
    """Five set-ups of two stations each: accelerometers on the left side, and skewed lasers on the right.

    By set-up from 0: ``unexcited`` gives a mode, ``reversed`` a column, and ``shifts`` a change of frequency.
    """

    seed: int = 0
    references: tuple = REFERENCES
    unexcited: dict = field(default_factory=dict)
    reversed: dict = field(default_factory=dict)
    shifts: dict = field(default_factory=dict)
    duration_s: float = 400.0

    def write(self, folder):
        rng, setups = np.random.default_rng(self.seed), []
        for setup in range(5):
            stations = (2 * setup + 1, 2 * setup + 2)
            dofs = [*self.references, *((f"L{s}", (0, 0, 1)) for s in stations if s != 3)]
            lasers = [(f"R{s}", direction) for s in stations for direction in (SKEWED, (0, -0.6, 0.8))]
            is_laser = np.arange(len(dofs) + len(lasers)) >= len(dofs)
            sizes = rng.lognormal(0, 0.4, len(MODES)) * (np.arange(len(MODES)) != self.unexcited.get(setup))
            hz = FREQUENCIES_HZ * (1 + rng.normal(0, 0.003) + self.shifts.get(setup, 0))
            shapes = true_shapes(dofs + lasers)
            samples = simulate(shapes, hz, rng, velocity=is_laser, duration_s=self.duration_s, sizes=sizes)
            samples[:, self.reversed.get(setup, [])] *= -1
            np.save(folder / f"setup_{setup + 1}.npy", samples)
            channels = [
                {"name": f"ch{n}", "node": node, "direction": direction, "unit": "mm/s" if laser else "m/s2"}
                for n, ((node, direction), laser) in enumerate(zip(dofs + lasers, is_laser, strict=True), 1)
            ]
            setups.append({"files": [f"setup_{setup + 1}.npy"], "rate_hz": RATE_HZ, "channels": channels})
        (folder / "campaign.toml").write_text(
            tomli_w.dumps({"nodes": NODES, "lines": LINES, "setups": setups})
        )
        return folder / "campaign.toml"


WEIMAR_HZ = (1.229, 1.436, 2.100, 4.017, 4.769, 6.683, 7.616, 9.664, 12.166, 12.598, 13.854)


def write_weimar(data, folder):
    source = data / "vibration" / "weimar"
    with (source / "channels.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    setups = [
        {
            "files": [str((source if setup != "1" else source.parent) / f"measurement_{setup}.npy")],
            "rate_hz": 256,
            "channels": [
                {
                    "name": f"ch{row['column']}",
                    "node": row["node"],
                    "direction": [float(row[axis]) for axis in ("dx", "dy", "dz")],
                    "unit": "m/s" if row["quantity"] == "velocity" else "m/s2",
                }
                for row in rows
                if row["setup"] == setup
            ],
        }
        for setup in "1234"
    ]
    files = {"nodes": str(source / "nodes.csv"), "lines": str(source / "lines.csv")}
    (folder / "weimar.toml").write_text(tomli_w.dumps(files | {"setups": setups}))
    return folder / "weimar.toml"
