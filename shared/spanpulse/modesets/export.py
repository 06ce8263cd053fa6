"""Writing modes for other programs: JSON, CSV, UFF, and the ``[[modes]]`` of a site file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.columns import mode_name
from spanpulse.errors import InputError
from spanpulse.files import write_whole
from spanpulse.modal import real_shape
from spanpulse.modesets.modeset import ModeSet
from spanpulse.writers import write_rows

MODE_COLUMNS = ("frequency_hz", "frequency_std_hz", "damping_ratio", "damping_ratio_std")
REAL, IMAGINARY = "shape_real:", "shape_imag:"
UFF_SUFFIXES = (".uff", ".unv")

_SUFFIXES = (".json", ".csv", *UFF_SUFFIXES, ".toml")
_SEEDS_HEAD = "## Modes from spanpulse identify, for a site file.\n"


def check_export(path: Path) -> None:
    """Refuse, before any work, what ``write_modes`` would not write."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"{path}: modes are written as {', '.join(_SUFFIXES)}; end the name in one of these."
        )
    if path.suffix.lower() == ".toml" and path.is_file() and not _holds_only_seeds(path):
        raise InputError(
            f"{path} holds other settings. Write to a new file, and copy its [[modes]] from there."
        )


def write_modes(modeset: ModeSet, path: Path | str, document: Mapping[str, Any] | None = None) -> None:
    """In the format that the name's ending says. For JSON, a fuller ``document`` may be given."""
    path = Path(path)
    check_export(path)
    suffix = path.suffix.lower()
    if suffix == ".json":
        write_whole(path, json.dumps(document or modeset.document(), indent=2, allow_nan=False) + "\n")
    elif suffix == ".csv":
        _write_csv(modeset, path)
    elif suffix == ".toml":
        write_whole(path, seeds_text(modeset))
    else:
        from spanpulse.modesets.uff import write_uff

        write_uff(modeset, path)


def seeds_text(modeset: ModeSet) -> str:
    """``[[modes]]`` tables. Shapes go with them only if they are by a record's own channels and units."""
    blocks = [_SEEDS_HEAD]
    for number, mode in enumerate(modeset.modes, start=1):
        label = " ".join(modeset.labels.get(mode, "").split())
        lines = [f"## {_quoted(label)}"] * bool(label)
        lines += ["[[modes]]", f'name = "{mode_name(number)}"', f"frequency_hz = {mode.frequency_hz:.5g}"]
        if not modeset.dofs and len(modeset.channels) > 1:
            amplitudes = zip(modeset.channels, real_shape(mode.shape), strict=True)
            entries = [f"{_quoted(name)} = {value:.4g}" for name, value in amplitudes if np.isfinite(value)]
            lines.append(f"shape = {{ {', '.join(entries)} }}")
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def _write_csv(modeset: ModeSet, path: Path) -> None:
    shape_headers = [part + name for part in (REAL, IMAGINARY) for name in modeset.channels]
    rows: list[list[Any]] = [
        [
            number,
            modeset.labels.get(mode, ""),
            *(getattr(mode, name) for name in MODE_COLUMNS),
            *mode.shape_real,
            *mode.shape_imag,
        ]
        for number, mode in enumerate(modeset.modes, start=1)
    ]
    write_rows(path, ["mode", "label", *MODE_COLUMNS, *shape_headers], rows)


def _holds_only_seeds(path: Path) -> bool:
    from spanpulse.settings.toml_file import read_toml

    return set(read_toml(path, "list of modes", 1)) <= {"modes"}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
