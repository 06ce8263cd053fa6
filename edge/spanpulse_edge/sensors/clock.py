"""The gateway's clocks, and the threads that run by them."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from functools import cache

Task = Callable[[], float]
"""Does its work, and returns the seconds until it should be called again."""

CLOCKS_AGREE_S = 300.0
"""How far another clock may be ahead of ours and still pass as right: a crystal's drift in some months."""

_UNSLEWED = getattr(time, "CLOCK_MONOTONIC_RAW", None)
_UNSYNCHRONISED_US = 16_000_000  # Linux's largest error of the date, to which it grows if no service sets it
_SWITCH_INTERVAL_S = 0.0005


class _Timex(ctypes.Structure):
    """The start of Linux's ``struct timex``, and room for the rest."""

    _fields_ = (
        ("modes", ctypes.c_uint),
        ("offset", ctypes.c_long),
        ("freq", ctypes.c_long),
        ("maxerror", ctypes.c_long),
        ("rest", ctypes.c_char * 512),
    )


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


class Clock:
    """Samples are timed by ``steady_s``, which nothing steps or slews. ``date_s`` only labels windows."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []

    def steady_s(self) -> float:
        return time.monotonic() if _UNSLEWED is None else time.clock_gettime(_UNSLEWED)

    def date_s(self) -> float:
        return time.time()

    def synchronised(self) -> bool:
        """Whether a time service vouches for the date, by the test that ``timedatectl`` makes."""
        if sys.platform != "linux":
            return False
        state = _Timex()  # With no modes set, the call changes nothing
        return _libc().adjtimex(ctypes.byref(state)) >= 0 and state.maxerror < _UNSYNCHRONISED_US

    def sleep(self, duration_s: float) -> None:
        """Pause within a task, for a device's sake."""
        time.sleep(duration_s)

    def wait(self, duration_s: float) -> None:
        """Pause outside the tasks, while they go on."""
        time.sleep(duration_s)

    def repeat(self, name: str, task: Task, finish: Callable[[], None], stop: threading.Event) -> None:
        """Call ``task`` again and again on a thread of its own, and ``finish`` once ``stop`` is set."""
        # Each bus transfer gives up Python's lock. At the usual 5 ms to get it back, a FIFO would overflow.
        sys.setswitchinterval(min(sys.getswitchinterval(), _SWITCH_INTERVAL_S))

        def loop() -> None:
            while not stop.wait(task()):
                pass
            finish()

        thread = threading.Thread(target=loop, name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def join(self, timeout_s: float) -> None:
        """Wait for the stopped tasks to finish, but not for one that hangs."""
        deadline_s = self.steady_s() + timeout_s
        while self._threads:
            self._threads.pop().join(max(deadline_s - self.steady_s(), 0))
