import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.exchange.messages import (
    Checkpoint,
    EventReport,
    Heartbeat,
    JudgedObservation,
    RowCount,
    VerdictReport,
)
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.journal import (
    Journal,
    JournalDamagedError,
    JournalUnavailableError,
    Memory,
    decode_row,
    is_running,
    is_withheld,
    needs_rescue,
    rescue,
    sole_agent,
)
from spanpulse.journal.database import PAGE_BYTES
from spanpulse.journal.entries import decode, encode
from spanpulse.simulator import START_S
from spanpulse.times import Period
from support.gateway import fill_journal, incident, observations, write_site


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


def test_each_kind_of_message_comes_back_as_it_went_in_and_in_its_turn(journal):
    notice, (row,) = incident(id="N1", kind=IncidentKind.NOTICE), observations(1)
    soon = [notice, Heartbeat(START_S), VerdictReport(START_S), Checkpoint(START_S, "a\nb")]
    row = replace(row, values={"a\nb": np.frombuffer(b"\n" * 8)[0]})
    journal.commit([row, *soon, incident(), incident(id="S2")])
    assert list(journal.unsent(9).values()) == [incident(), incident(id="S2"), *soon, row]
    assert list(journal.unsent(9, besides=[2, 6, 7])) == [3, 4, 5, 1]
    assert len(encode(*observations(1, columns=500))) < 500 * 12
    bare, names, values = decode_row(encode(row))
    assert replace(bare, values=dict(zip(names, values, strict=True))) == row


def test_only_the_latest_checkpoint_is_kept_and_an_observation_only_once(journal):
    first, second = observations(2)
    journal.commit([Checkpoint(1, "old"), first, Checkpoint(2, "new"), again := replace(first, values={})])
    assert (journal.last(Checkpoint, 9), journal.last(JudgedObservation, 9)) == (
        [Checkpoint(2, "new")],
        [again],
    )
    assert (journal.holds(first), journal.holds(second), journal.backlog()) == (True, False, (2, 0))


def test_observations_are_found_by_time_whatever_their_order(journal):
    rows = observations(5)
    times_s = [row.time_s for row in rows]
    journal.commit([*rows[::-1], Heartbeat(times_s[2]), Heartbeat(0)])
    middle = Period(times_s[1], times_s[3])
    assert (journal.times(), journal.observation_times(middle)) == (
        Period(times_s[0], times_s[4]),
        times_s[1:4],
    )
    assert (journal.messages(JudgedObservation, middle), journal.last(JudgedObservation)) == (
        rows[1:4],
        rows[:1],
    )
    firsts = journal.first_bodies([0, times_s[1] + 1, times_s[2], times_s[4]], end_s=times_s[3])
    assert list(map(decode, firsts)) == [rows[0], rows[2]]


def test_only_heartbeats_pass_what_is_withheld(journal):
    rows, beat = observations(3), Heartbeat(START_S)
    journal.commit(messages := [incident(), beat, *rows])
    assert list(journal.unsent(9, withheld_until_s=rows[1].time_s).values()) == [beat, rows[2]]
    assert [one for one in messages if not is_withheld(one, rows[1].time_s)] == [beat, rows[2]]


def test_a_refill_has_all_that_came_from_a_time_on_and_every_incident(journal):
    rows, events = observations(4), [EventReport(START_S + second, {}) for second in (1, 2)]
    journal.commit([incident(), Checkpoint(1, ""), events[0], *rows[:3], events[1], rows[3]])
    journal.mark_sent(list(journal.unsent(9)))
    assert journal.delivered(rows[0].time_s) == RowCount(3, rows[1].time_s, rows[3].time_s)
    journal.requeue_after(rows[2].time_s)
    assert list(journal.unsent(9).values()) == [incident(), events[1], Checkpoint(1, ""), *rows[2:]]
    assert journal.delivered(0) == RowCount(2, rows[0].time_s, rows[1].time_s)


def test_inherited_incidents_replace_the_journals_own_and_are_not_sent_back(journal):
    later, (row,) = incident(START_S + 1, id="later"), observations(1)
    journal.commit([incident(id="own"), later])
    journal.inherit([row, incident()], until_s=START_S)
    assert journal.messages(Incident, Period()) == [incident(), later]
    assert list(journal.unsent(9).values()) == [later, row]


def test_a_refused_message_that_is_revised_is_offered_again(journal):
    journal.commit([incident()])
    journal.mark_sent([], refused=[1])
    journal.commit([incident(closed_s=START_S)])
    assert journal.backlog() == (1, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_of_rescued_versions_the_latest_wins_in_any_order(journal, order):
    closed = incident(closed_s=START_S)
    journal.restore([(3, incident()), (4, Memory("a", 1)), (7, closed), (8, Memory("a", 2))][::order])
    assert (journal.unsent(9), journal.memory()) == ({7: closed}, {"a": 2})


def test_a_commit_is_synced_and_a_reader_can_write_nothing(journal):
    assert journal._all("PRAGMA synchronous") + journal._all("PRAGMA journal_mode") == [(2,), ("wal",)]
    with closing(Journal(journal.path)) as reader, pytest.raises(JournalUnavailableError) as refused:
        reader.commit(observations(1))
    assert not refused.value.disk_full and journal.times() is None


def test_another_users_reader_leaves_no_log_and_sees_what_is_in_one(tmp_path, monkeypatch):
    rows = observations(2)
    path = fill_journal(tmp_path, rows[:1])
    for foreign in (path, tmp_path):
        monkeypatch.setattr(
            os, "access", lambda file, mode, foreign=foreign: (file, mode) != (foreign, os.W_OK)
        )
        with closing(Journal(path)) as reader:
            assert reader.times() and list(tmp_path.iterdir()) == [path]
    with closing(Journal(path, writable=True)) as agent:
        agent.commit(rows[1:])
        assert read(path) == rows


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE outbox",
        "PRAGMA user_version = 0",
        "UPDATE entries SET body = 'text'",
        "PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = 2 WHERE name = 'entries'",
        "PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE name = 'sqlite_sequence'",
    ],
)
def test_damage_is_found_before_anything_is_written(tmp_path, damage):
    with closing(sqlite3.connect(path := fill_journal(tmp_path, observations(1)))) as sql:
        sql.executescript(damage)
    with pytest.raises(JournalDamagedError):
        read(path)


def test_entries_of_every_size_around_a_page_are_rescued(tmp_path):
    noise = np.random.default_rng(0).bytes(9000).hex()
    sizes = [*range(6830, 7010), *range(13980, 14180, 2)]
    memory = {f"{size}": noise[:size] for size in sizes}
    lengths = {len(encode(Memory(*item))) for item in memory.items()}
    assert min(lengths) < PAGE_BYTES - 60 and {PAGE_BYTES - 44, PAGE_BYTES - 43} <= lengths
    path = fill_journal(tmp_path, [Memory(*item) for item in memory.items()])
    assert [rescue(path).name, rescue(path).name] == ["damaged-1", "damaged-2"]
    with closing(Journal(path)) as rescued:
        assert rescued.memory() == memory


def test_a_rescue_keeps_serial_numbers_and_takes_the_newest_pages_from_the_log(journal, tmp_path):
    rows = observations(3, 1500)
    journal.restore([(16_384, rows[0])])
    journal.commit([Memory("large", np.arange(3000).tolist()), rows[1]])
    journal._all("PRAGMA wal_checkpoint(RESTART)")  # The old frames stay in the log, behind the new ones
    journal.commit([Memory("large", latest := np.arange(5000, 8000).tolist())])
    (killed := tmp_path / "killed").mkdir()
    for file in tmp_path.glob("journal.sqlite*"):
        shutil.copy(file, killed)
    folder = rescue(path := killed / journal.path.name)
    assert sorted(file.name for file in folder.iterdir()) == [path.name, f"{path.name}-wal"]
    assert sorted(killed.iterdir()) == [folder, path]
    with closing(Journal(path)) as rescued:
        assert (rescued.unsent(9), rescued.memory()) == (
            {16_384: rows[0], 16_385: rows[1]},
            {"large": latest},
        )


def test_a_sound_journal_or_an_empty_log_needs_no_rescue(journal, tmp_path):
    journal.commit(observations(1))
    (tmp_path / "other.sqlite-wal").touch()
    assert not any(map(needs_rescue, [journal.path, tmp_path / "other.sqlite", tmp_path / "absent.sqlite"]))


def test_one_agent_at_a_time(tmp_path):
    site = write_site(tmp_path, storage={"folder": "deep/data"})
    for _ in range(2):
        assert not is_running(site.data_folder)
        with sole_agent(site):
            assert is_running(site.data_folder)
    with sole_agent(site), pytest.raises(InputError, match="already running"), sole_agent(site):
        pass
