"""A structure's modes as a deliverable: named, reviewed, paired with others, saved and read back."""

from spanpulse.modesets.accuracy import are_close, shape_noise
from spanpulse.modesets.export import check_export, seeds_text, write_modes
from spanpulse.modesets.modeset import ModeSet
from spanpulse.modesets.pairing import Tolerance, pair_modes
from spanpulse.modesets.review import Review, reviewed
from spanpulse.modesets.saved import as_table, read_saved

__all__ = [
    "ModeSet",
    "Review",
    "Tolerance",
    "are_close",
    "as_table",
    "check_export",
    "pair_modes",
    "read_saved",
    "reviewed",
    "seeds_text",
    "shape_noise",
    "write_modes",
]
