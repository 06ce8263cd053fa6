import errno
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from spanpulse.exchange.messages import Checkpoint, Heartbeat, JudgedObservation
from spanpulse.history.journal import JournalHistory
from spanpulse.journal import Journal, JournalDamagedError, JournalUnavailableError
from spanpulse.journal.database import PAGE_BYTES
from spanpulse.journal.entries import encode
from spanpulse.times import Period
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore, LifetimeCount
from spanpulse_edge.storage import journal as module
from support.gateway import fill_journal, incident, observations


def stored(store):
    return store.use(lambda journal: journal.messages(JudgedObservation, Period()))


def limit_pages(store, pages):
    """SQLite then answers as it does on a full disk."""
    store.use(lambda journal: journal._all(f"PRAGMA max_page_count = {pages}"))


@pytest.mark.parametrize("size", [0, 50, PAGE_BYTES, 10 * PAGE_BYTES + 7])
def test_a_cut_off_journal_is_set_aside_and_work_goes_on(tmp_path, size):
    rows = observations(200, 40)
    path = fill_journal(tmp_path, rows)
    path.write_bytes(path.read_bytes()[:size])
    with closing(JournalStore(tmp_path, Problems())) as store:
        saved = stored(store)
        store.commit(rows[-1:])
        assert stored(store) == rows[: len(saved)] + rows[-1:]
    assert (tmp_path / "damaged-1" / path.name).stat().st_size == size
    with closing(JournalStore(tmp_path, Problems())) as store:
        assert store.counts["journal_rescues"] == 1


def test_damage_that_shows_while_running_is_rescued_with_the_memory(tmp_path):
    rows = observations(50, 40)
    path = fill_journal(tmp_path, rows)
    with closing(JournalStore(tmp_path, Problems())) as store:
        store.commit([], tracker={"window": 50})
        store.use(
            lambda journal: journal._all("UPDATE entries SET body = zeroblob(length(body)) WHERE serial = 7")
        )
        store.commit([])
        store.use(Journal.flush_log)
        assert list(store.unsent(100).values()) == rows[:6] + rows[7:]
    with closing(Journal(path)) as journal:
        assert journal.memory()["tracker"] == {"window": 50}


def test_a_flipped_bit_that_sqlite_cannot_see_is_found_at_the_start(tmp_path):
    rows = observations(50, 40)
    path = fill_journal(tmp_path, rows)
    content = bytearray(path.read_bytes())
    content[content.index(encode(rows[6])) + 100] ^= 4
    path.write_bytes(content)
    JournalStore(tmp_path, Problems()).close()
    assert JournalHistory(path).table().time_s.tolist() == [row.time_s for row in rows[:6] + rows[7:]]


def test_with_a_full_disk_raw_data_goes_first(tmp_path):
    files = [1, 2, 3]

    def make_room():
        if files.pop() == 2:
            limit_pages(store, 1000)
        return 1

    with closing(store := JournalStore(tmp_path, Problems(), make_room)):
        limit_pages(store, 1)
        store.commit(observations(5, 400))
        assert (len(stored(store)), files, store.counts["dropped_raw"]) == (5, [1], 2)


def test_with_no_room_results_are_uploaded_from_memory_and_committed_later(tmp_path):
    rows, problems = observations(5, 600), Problems()
    with closing(JournalStore(tmp_path, problems)) as store:
        limit_pages(store, 1)
        store.commit(rows, tracker=1)
        store.commit([incident()], tracker=2)
        assert "disk is full" in problems.current()[0]
        sending = store.unsent(100)
        assert list(sending.values()) == [incident(), *rows]
        store.mark_sent(list(sending))
        assert (store.unsent(100), stored(store)) == ({}, [])
        limit_pages(store, 1000)
    with closing(JournalStore(tmp_path, problems)) as store:
        assert (stored(store), store.recall("tracker"), problems.current()) == (rows, 2, ())


@pytest.mark.parametrize(
    ("older", "newer"),
    [(incident(), incident(closed_s=4e9)), (Checkpoint(4e9, "old"), Checkpoint(4e9 + 1, "new"))],
)
def test_a_revision_in_memory_is_not_undone_by_the_journals_older_version(tmp_path, older, newer):
    fill_journal(tmp_path, [older])
    with closing(JournalStore(tmp_path, Problems())) as store:
        limit_pages(store, 1)
        store.commit([*observations(5, 600), newer])
        uploaded = []
        while batch := store.unsent(100):
            uploaded += [one for one in batch.values() if type(one) is type(newer)]
            store.mark_sent(list(batch))
        assert uploaded[-1] == newer


def test_memory_is_bounded_and_every_drop_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MOST_HELD", 4)
    rows = observations(10, 600)
    with closing(JournalStore(tmp_path, Problems())) as store:
        limit_pages(store, 1)
        store.commit([rows[0], incident()])
        for row in rows[1:]:
            store.commit([row])
        assert list(store.unsent(100).values()) == [incident(), *rows[-3:]]
        assert store.counts["dropped_messages"] == 7


def test_a_backlog_drains_although_the_journal_cannot_note_it(tmp_path):
    rows = observations(5)
    fill_journal(tmp_path, rows)
    with closing(JournalStore(tmp_path, Problems())) as store:
        store.use(lambda journal: journal._all("PRAGMA query_only = ON"))
        store.mark_sent(list(store.unsent(3)))
        assert list(store.unsent(3).values()) == rows[3:]
        store.use(lambda journal: journal._all("PRAGMA query_only = OFF"))
        store.mark_sent(list(store.unsent(3)))
        assert store.use(Journal.backlog) == (0, 0)


def test_what_is_held_keeps_one_heartbeat_and_respects_what_is_withheld(tmp_path):
    rows, latest = observations(3, 600), [Heartbeat(2), Checkpoint(4e9, "new")]
    with closing(JournalStore(tmp_path, Problems())) as store:
        limit_pages(store, 1)
        store.commit([*rows, Heartbeat(1), Checkpoint(3e9, "old")])
        store.commit(latest)
        assert list(store.unsent(9, rows[1].time_s).values()) == [latest[0], rows[2]]
        assert (list(store.unsent(1).values()), store.in_memory_only) == (latest[:1], 3)
        store.mark_sent([-1], refused=[-2])
        assert list(store.unsent(9).values()) == [*latest, rows[2]]
        limit_pages(store, 1000)
        store.commit([])
        assert (stored(store), store.in_memory_only) == (rows, 0)
        store.mark_sent(list(store.unsent(9, rows[1].time_s)))
        store.commit([])
        assert list(store.unsent(9).values()) == [latest[1], *rows[:2]]


def test_what_the_server_has_is_dropped_from_memory_first(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MOST_HELD", 2)
    rows = observations(2, 600)
    with closing(JournalStore(tmp_path, Problems())) as store:
        limit_pages(store, 1)
        store.commit([rows[0], incident()])
        store.mark_sent(list(store.unsent(1)))
        store.commit(rows[1:])
        assert list(store.unsent(9).values()) == rows


def test_a_refusal_that_cannot_be_noted_yet_is_not_lost_or_taken_for_a_delivery(tmp_path):
    fill_journal(tmp_path, observations(4))
    with closing(JournalStore(tmp_path, Problems())) as store:
        store.use(lambda journal: journal._all("PRAGMA query_only = ON"))
        store.mark_sent([], refused=[1])
        store.mark_sent([2], refused=[3])
        assert list(store.unsent(9)) == [4]
        store.use(lambda journal: journal._all("PRAGMA query_only = OFF"))
        store.mark_sent([4])
        assert store.use(Journal.backlog) == (0, 2)
        store.use(lambda journal: journal.requeue(everything=True))
        assert list(store.unsent(9)) == [1, 2, 3, 4]


def test_memory_and_counts_outlast_a_restart_and_are_written_only_when_they_change(tmp_path):
    with closing(JournalStore(tmp_path, Problems())) as store:
        store.count(LifetimeCount.RAW_FILES, 2)
        store.count(LifetimeCount.RAW_FILES, 3)
        store.commit([], tracker=[1])
        written = store.use(lambda journal: journal._sql.total_changes)
        store.commit([], tracker=[1])
        assert store.use(lambda journal: journal._sql.total_changes) == written
    with pytest.raises(JournalUnavailableError):
        stored(store)
    with closing(JournalStore(tmp_path, Problems())) as store:
        assert (store.recall("tracker"), store.recall("other", 7), store.counts) == (
            [1],
            7,
            {"dropped_raw": 5},
        )


def test_a_disk_that_spoils_each_new_journal_is_rescued_once_an_hour(tmp_path, monkeypatch):
    def spoilt(journal):
        raise JournalDamagedError("It is damaged.")

    clock = SimpleNamespace(monotonic=lambda: now_s)
    monkeypatch.setattr(module, "time", clock)
    with closing(JournalStore(tmp_path, Problems())) as store:
        store.commit(rows := observations(2))
        for now_s, rescues in ((0, 1), (3599, 1), (3601, 2)):
            with pytest.raises(JournalUnavailableError, match="Replace the disk"):
                store.use(spoilt)
            assert (len(list(tmp_path.glob("damaged-*"))), store.counts["journal_rescues"]) == (
                rescues,
            ) * 2, now_s
        assert list(store.unsent(9).values()) == rows


def test_an_interrupted_rescue_is_finished_at_the_start(tmp_path):
    (tmp_path / "rescuing").mkdir()
    fill_journal(tmp_path / "rescuing", rows := observations(2))
    with closing(JournalStore(tmp_path, Problems())) as store:
        assert stored(store) == rows


@pytest.mark.parametrize(("code", "deleted"), [(errno.ENOSPC, 2), (errno.EROFS, 0)])
def test_raw_files_are_given_up_only_for_a_full_disk(tmp_path, code, deleted):
    def failing(journal):
        raise OSError(code, "the cause")

    files = [0, 1, 1]
    with closing(JournalStore(tmp_path, Problems(), files.pop)) as store:
        with pytest.raises(JournalUnavailableError, match="the cause"):
            store.use(failing)
        assert store.counts["dropped_raw"] == deleted


@pytest.mark.parametrize("files", [0, 1])
def test_on_a_disk_too_full_to_open_it_readers_are_shut_out_only_until_there_is_room(
    tmp_path, monkeypatch, files
):
    path, raw, opened = fill_journal(tmp_path, rows := observations(2)), [1] * files, []

    def journal(path, *, writable, exclusive=False):
        if not (exclusive or opened or len(raw) < files):
            raise JournalUnavailableError("full", disk_full=True)
        opened.append(exclusive)
        return Journal(path, writable=writable, exclusive=exclusive)

    journal.check, journal.memory = Journal.check, Journal.memory
    monkeypatch.setattr(module, "Journal", journal)
    with closing(JournalStore(tmp_path, Problems(), lambda: raw.pop() if raw else 0)) as store:
        assert Path(f"{path}-shm").exists() == bool(files)
        store.commit([incident()])
        store.commit([])
        assert opened[:2] == ([False] if files else [True, False])
        assert JournalHistory(path).table().time_s.tolist() == [row.time_s for row in rows]
