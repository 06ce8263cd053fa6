"""The search for candidates: a subspace identification of each band, and its sharpest lines."""

from collections.abc import Iterable, Iterator

from spanpulse.modal.candidate import Candidate
from spanpulse.modal.search.bands import Band, halves
from spanpulse.modal.search.clustering import cluster
from spanpulse.modal.search.subspace import Subspace, subspace_of
from spanpulse.modal.search.tones import sharp_lines
from spanpulse.modal.spectra.spectrum import Lines


def candidates_in(bands: Iterable[Band], lines: Lines) -> list[Candidate]:
    candidates = []
    for subspace in subspaces(bands, lines):
        candidates += cluster(subspace.poles(subspace.best_orders), subspace.band) + sharp_lines(
            subspace.band
        )
    return candidates


def subspaces(bands: Iterable[Band], lines: Lines) -> Iterator[Subspace]:
    """A band with more modes than its model can hold is halved, if it has the lines for that."""
    for band in bands:
        subspace = subspace_of(band)
        if subspace.crowded and (parts := halves(band, lines)):
            yield from subspaces(parts, lines)
        else:
            yield subspace
