"""Running other programs, and telling the user what happens."""

import os
import subprocess
import sys
from contextlib import suppress


class UpgradeError(Exception):
    """A step failed. The message is for the user."""


def run(*command: object) -> str:
    """Returns what the program printed. It has a session of its own, so a lost terminal does not end it."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", start_new_session=True
    )
    if done.returncode:
        raise UpgradeError(f"`{' '.join(words)}` failed:\n{done.stdout}{done.stderr}".strip())
    return done.stdout


def say(message: str) -> None:
    with suppress(OSError):  # the terminal may be gone, and the work must go on
        os.write(sys.stdout.fileno(), f"{message}\n".encode())
