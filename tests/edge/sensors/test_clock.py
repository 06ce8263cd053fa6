import ctypes
from types import SimpleNamespace

import pytest

from spanpulse_edge.sensors import clock

TIME_ERROR = 5


@pytest.mark.parametrize(("error_us", "synchronised"), [(12_000, True), (16_000_000, False)])
def test_the_date_is_trusted_by_its_error_even_if_the_kernel_flags_it(monkeypatch, error_us, synchronised):
    def adjtimex(pointer):
        words = ctypes.cast(pointer, ctypes.POINTER(ctypes.c_long))
        assert words[0] == 0
        words[3] = error_us
        return TIME_ERROR

    monkeypatch.setattr(clock, "_libc", lambda: SimpleNamespace(adjtimex=adjtimex))
    assert clock.Clock().synchronised() is synchronised
