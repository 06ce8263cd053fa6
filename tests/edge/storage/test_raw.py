import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from spanpulse.readers import read_record
from spanpulse.record import Record
from spanpulse.settings.storage import StorageSettings
from spanpulse.simulator import START_S
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import EvidenceWindows, KeepReason, RawStore
from support.gateway import incident, write_site

RECORD = Record(np.random.default_rng(0).normal(size=(12_500, 2)), 100, ["a", "b"], start_s=START_S)  # 0.1 MB


def hours(folder, pattern):
    return sorted(int(path.stem[-7:-5]) for path in folder.glob(pattern))


def at(hour):
    return START_S + 3600 * hour


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """Room for five records beside the reserve."""

    def usage(_):
        return SimpleNamespace(free=1.56e6 - sum(path.stat().st_size for path in tmp_path.rglob("*.npz")))

    monkeypatch.setattr(shutil, "disk_usage", usage)
    return RawStore(tmp_path, StorageSettings(reserve_mb=1), Problems())


def test_the_ring_keeps_the_latest_across_a_restart_whatever_their_dates(tmp_path):
    for order in ([20, 21, 22], [1, 2]):
        raw = RawStore(tmp_path, StorageSettings(raw_ring_mb=0.35, reserve_mb=0), Problems())
        for hour in order:
            raw.add_window(RECORD, at(hour))
    assert (hours(tmp_path, "ring/*"), raw.take_dropped()) == ([1, 2, 22], 0)
    record = read_record(min(tmp_path.glob("ring/*")))
    np.testing.assert_allclose(record.samples, RECORD.samples, rtol=1e-6)


def test_windows_around_the_onset_and_the_raising_are_kept_across_a_restart(tmp_path):
    site, owed = write_site(tmp_path, storage={"windows_around_incident": 1, "reserve_mb": 0}), {}
    raised = incident(at(9), onset_s=at(3))
    for hour in range(14):
        evidence = EvidenceWindows(site, RawStore(tmp_path, site.storage, Problems()), owed)
        evidence.save(RECORD, at(hour), [raised] if hour >= 9 else [])
        owed = evidence.windows_due
    assert hours(tmp_path, "kept/structure-*") == [2, 3, 4, 8, 9, 10]
    assert hours(tmp_path, "ring/*") == [0, 1, 5, 6, 7, 11, 12, 13]


def test_a_full_disk_takes_the_least_valuable_first(small_disk, tmp_path):
    small_disk.keep(RECORD, at(0), KeepReason.STRUCTURE)
    small_disk.keep(RECORD, at(1), KeepReason.EVENT)
    small_disk.keep(RECORD, at(2), KeepReason.STRUCTURE)
    small_disk.mark_uploaded(small_disk.waiting()[0])
    small_disk.keep(RECORD, at(3), KeepReason.INSTRUMENT)
    small_disk.add_window(RECORD, at(4))
    lost = []
    for hour in range(5, 10):
        before = set(hours(tmp_path, "*/*.npz"))
        assert small_disk.keep(RECORD, at(hour), KeepReason.STRUCTURE)
        lost += before - set(hours(tmp_path, "*/*.npz"))
    assert (lost, small_disk.take_dropped()) == ([4, 2, 3, 1, 0], 5)


def test_what_is_kept_never_gives_way_to_something_lesser(small_disk, tmp_path):
    for hour in range(5):
        small_disk.keep(RECORD, at(hour), KeepReason.STRUCTURE)
    small_disk.add_window(RECORD, at(5))
    assert small_disk.keep(RECORD, at(6), KeepReason.EVENT) == ""
    assert (hours(tmp_path, "*/*.npz"), small_disk.take_dropped()) == ([0, 1, 2, 3, 4], 2)
    assert small_disk.make_room() == 1
