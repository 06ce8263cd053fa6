"""What a report says of itself: who it is for, who answers for it, and what it was made from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

_MOST_INPUTS = 40  # more are counted, since an archive has thousands
_CHECKSUM_DIGITS = 16


@dataclass(frozen=True)
class Imprint:
    """``settings`` are the options that were given, as one would type them; None if they are not known."""

    title: str = ""
    client: str = ""
    author: str = ""
    remarks: str = ""
    command: str = ""
    inputs: Sequence[Path] = ()
    settings: Sequence[str] | None = None

    def parties(self) -> dict[str, str]:
        return {label: name for label, name in (("Client", self.client), ("Author", self.author)) if name}

    def provenance(self) -> dict[str, str]:
        facts = {
            "Program": f"Spanpulse {version('spanpulse')}",
            "Written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        }
        if self.command:
            facts["Command"] = f"spanpulse {self.command}"
        if self.settings is not None:
            given = " ".join(self.settings)
            facts["Settings"] = f"{given}, and otherwise the defaults" if given else "The defaults"
        return facts

    def input_rows(self) -> list[tuple[str, str, str]]:
        """Each input's name, size and the start of its SHA-256, by which a checker knows the file again."""
        inputs = list(dict.fromkeys(self.inputs))
        rows = [_input_row(path) for path in inputs[:_MOST_INPUTS]]
        return rows + [(f"and {len(inputs) - len(rows):,} more", "", "")] * (len(inputs) > len(rows))


def _input_row(path: Path) -> tuple[str, str, str]:
    if not path.is_file():
        return str(path), "a folder" if path.is_dir() else "", ""
    with path.open("rb") as stream:
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    return str(path), f"{path.stat().st_size:,} bytes", checksum[:_CHECKSUM_DIGITS]
