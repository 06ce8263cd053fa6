import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.exchange.messages import EventReport, Heartbeat, JudgedObservation
from spanpulse.incidents import Incident, State
from spanpulse.journal import Journal, Memory, needs_rescue, rescue
from spanpulse.journal.database import PAGE_BYTES
from spanpulse.simulator import START_S
from spanpulse.times import Period
from support.gateway import fill_journal, incident, observations


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path / "journal.sqlite", writable=True)) as opened:
        yield opened


def read(path, kind=JudgedObservation):
    with closing(Journal(path)) as opened:
        opened.check()
        return opened.messages(kind, Period())


def test_a_commit_is_whole_or_absent(journal):
    with pytest.raises(TypeError):
        journal.commit([*observations(2), Memory("tracker", object())])
    assert (journal.times(), journal.backlog()) == (None, (0, 0))


def test_alarms_go_before_the_backlog(journal):
    old, (alarm,) = observations(3), observations(1, first=3, state=State.ALARM)
    event = EventReport(START_S, {"a1": 1.0})
    journal.commit([*old, alarm, incident(), event])
    assert list(journal.unsent(5).values()) == [incident(), event, alarm, *old[:2]]


def test_a_revision_during_an_upload_is_still_sent(journal):
    journal.commit([incident()])
    sending = journal.unsent(10)
    journal.commit([incident(closed_s=START_S)])
    journal.mark_sent(list(sending))
    assert list(journal.unsent(10).values()) == [incident(closed_s=START_S)]
    assert journal.backlog() == (1, 0)


def test_what_was_refused_waits_aside_until_it_is_offered_again(journal):
    rows = observations(3)
    journal.commit(rows)
    journal.mark_sent(sent=[1, 3], refused=[2])
    assert (journal.unsent(10), journal.backlog()) == ({}, (0, 1))
    journal.requeue(everything=False)
    assert journal.unsent(10) == {2: rows[1]}
    journal.requeue(everything=True)
    assert journal.backlog() == (3, 0)


def test_old_heartbeats_go_by_order_and_not_by_date(journal):
    journal.commit([*observations(2), Heartbeat(4e9), Heartbeat(10.0), Heartbeat(20.0)])
    journal.forget_heartbeats(keep=2)
    assert [beat.time_s for beat in journal.last(Heartbeat, 5)] == [20.0, 10.0]
    assert journal.backlog() == (4, 0)


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    path = fill_journal(tmp_path, observations(1))
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="format 3"):
        Journal(path, writable=True)


@pytest.mark.parametrize("columns", [40, 1500], ids=["small", "over several pages"])
def test_a_rescue_needs_neither_the_header_nor_the_index(tmp_path, columns):
    rows, closed = observations(60, columns), incident(closed_s=START_S)
    path = fill_journal(tmp_path, [incident(), *rows, closed, Memory("tracker", 1), Memory("tracker", 2)])
    content = bytearray(path.read_bytes())
    for start in range(0, len(content), PAGE_BYTES):
        if start == 0 or content[start] in (0x02, 0x05, 0x0A):
            content[start : start + PAGE_BYTES] = bytes(PAGE_BYTES)
    path.write_bytes(content)
    folder = rescue(path)
    assert (read(path), read(path, Incident)) == (rows, [closed])
    assert (folder / path.name).read_bytes() == content
    with closing(Journal(path)) as rescued:
        assert (rescued.memory(), rescued.backlog()) == ({"tracker": 2}, (61, 0))


@pytest.mark.parametrize("share", [0.3, 0.62, 0.95])
def test_a_cut_off_journal_loses_only_what_was_cut_off(tmp_path, share):
    rows = observations(1000, 40)
    path = fill_journal(tmp_path, rows)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    rescue(path)
    saved, certain = read(path), int((share - 0.05) * len(rows))
    assert saved[:certain] == rows[:certain]
    assert all(row in rows for row in saved[certain:])


def test_flipped_bytes_never_become_wrong_values(tmp_path):
    rows, rng = observations(300, 40), np.random.default_rng(0)
    content = np.fromfile(fill_journal(tmp_path, rows), np.uint8)
    for trial in range(10):
        path, garbled = tmp_path / str(trial) / "journal.sqlite", content.copy()
        path.parent.mkdir()
        garbled[rng.integers(len(content), size=30)] = rng.integers(256, size=30)
        garbled.tofile(path)
        rescue(path)
        assert len(read(path)) > 230
        assert all(row in rows for row in read(path))


def test_the_log_of_a_killed_agent_is_rescued_too(journal, tmp_path):
    rows = observations(8, 1500)
    for row in rows:
        journal.commit([row])
    (tmp_path / "killed").mkdir()
    shutil.copy(f"{journal.path}-wal", tmp_path / "killed")
    path = tmp_path / "killed" / journal.path.name
    assert needs_rescue(path)
    rescue(path)
    assert read(path) == rows


@pytest.mark.parametrize("step", range(5))
def test_an_interrupted_rescue_is_finished_later(tmp_path, monkeypatch, step):
    rows = [replace(row, bundle_version=None) for row in observations(5)]
    path, steps = fill_journal(tmp_path, rows), iter(range(100))

    def failing(move):
        def moved(source, target):
            if next(steps) == step:
                raise KeyboardInterrupt
            return move(source, target)

        return moved

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", failing(Path.replace))
        patch.setattr(Path, "rename", failing(Path.rename))
        rescue(path)
    assert needs_rescue(path)
    rescue(path)
    assert (read(path), needs_rescue(path)) == (rows, False)


def test_a_journal_of_the_first_format_opens_and_is_renumbered_when_written(journal):
    old, new = observations(2)
    journal.commit([old])
    with closing(sqlite3.connect(journal.path)) as sql:
        sql.execute("PRAGMA user_version = 1")
        with closing(Journal(journal.path, writable=True)) as reopened:
            assert reopened.messages(JudgedObservation, Period()) == [old]
            assert sql.execute("PRAGMA user_version").fetchone() == (1,)
            reopened.commit([new])
        assert sql.execute("PRAGMA user_version").fetchone() == (2,)
