from contextlib import closing

import pytest

from spanpulse.exchange.messages import JudgedObservation
from spanpulse.history.journal import JournalHistory
from spanpulse.journal import Journal
from spanpulse.journal.database import PAGE_BYTES
from spanpulse.journal.entries import encode
from spanpulse.times import Period
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore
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
