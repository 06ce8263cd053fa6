"""Telling systemd how a service is (sd_notify). Outside systemd, nothing happens."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def watchdog_interval_s() -> float:
    """How often to report being alive: thrice within the watchdog's time, and at least every ten seconds."""
    return min(float(os.environ.get("WATCHDOG_USEC") or "inf") / 3e6, 10.0)
