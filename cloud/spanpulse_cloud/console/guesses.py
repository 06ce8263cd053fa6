"""Slowing down whoever guesses passwords."""

import threading
import time

_FREE_GUESSES = 5
_FIRST_WAIT_S, _LONGEST_WAIT_S = 5.0, 900.0
_MOST_REMEMBERED = 100_000


class Guesses:
    """After five tries at one name from one address, each doubles the wait for the next.

    The address is part of the key so that a stranger cannot lock out the person on call.
    """

    def __init__(self) -> None:
        self._tries: dict[tuple[str, str], tuple[int, float]] = {}
        self._lock = threading.Lock()

    def wait_s(self, name: str, address: str) -> float:
        """How long until a try is allowed. If it is now, the try is counted before its outcome is known."""
        with self._lock:
            count, allowed_s = self._tries.get((name, address), (0, 0.0))
            now_s = time.monotonic()
            if now_s < allowed_s:
                return allowed_s - now_s
            doublings = min(count + 1 - _FREE_GUESSES, 20)
            wait_s = min(_FIRST_WAIT_S * 2**doublings, _LONGEST_WAIT_S) if doublings >= 0 else 0
            self._tries[name, address] = count + 1, now_s + wait_s
            if len(self._tries) > _MOST_REMEMBERED:
                del self._tries[next(iter(self._tries))]
            return 0.0

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            self._tries.pop((name, address), None)
