import threading

from spanpulse_edge.agent.housekeeping import Housekeeping


def test_a_job_that_fails_or_stalls_stops_neither_itself_nor_another():
    runs, released = threading.Semaphore(0), threading.Event()

    def failing():
        runs.release()
        raise OSError

    with Housekeeping(lambda: True) as housekeeping:
        housekeeping.every(0.01, released.wait)
        housekeeping.every(0.02, failing)
        assert all(runs.acquire(timeout=20) for _ in range(3))
    released.set()
