"""Following a page of the manual as its reader does: saving its files, and running its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

_BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.M | re.S)
_PROGRAMS = {"sh": ["sh", "-e"], "python": [sys.executable]}
_DECIMAL = r"[-+]?\d+\.\d+"
_LAST_DIGITS = 3  # by which a figure may differ on another processor
_ERROR_BARS = 0.2  # the share by which a standard deviation may


def has_commands(page):
    return any(language in _PROGRAMS for language, _, _ in _BLOCK.findall(page.read_text()))


def follow(page, folder):
    """Yields each ``text`` block, with what the commands before it printed.

    Blocks of ``sh`` and ``python`` are run, and a block with a title is saved under that name.
    """
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = ""
    for language, title, code in _BLOCK.findall(page.read_text()):
        if title:
            (folder / title).parent.mkdir(exist_ok=True)
            (folder / title).write_text(code)
        elif language == "text":
            yield code, printed
        elif language in _PROGRAMS:
            done = subprocess.run(
                [*_PROGRAMS[language], "-c", code],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert done.returncode == 0, code + done.stdout
            printed = done.stdout


def is_quoted_from(quotation, printed):
    """Whether each passage was printed, apart from its layout and last digits. A line ``...`` parts them."""
    passages = filter(None, map(_flowed, re.split(r"^\.\.\.$", quotation, flags=re.M)))
    return all(_occurs(passage, _flowed(printed)) for passage in passages)


def _flowed(text):
    return " ".join(text.replace("─", " ").split())


def _occurs(passage, printed):
    words, figures = re.split(_DECIMAL, passage), re.findall(_DECIMAL, passage)
    return any(
        all(map(_agrees, words, figures, found.groups()))
        for found in re.finditer(f"({_DECIMAL})".join(map(re.escape, words)), printed)
    )


def _agrees(before, quoted, printed):
    allowed = _LAST_DIGITS * 10 ** -len(quoted.partition(".")[2])
    if before.endswith("± "):
        allowed = max(allowed, _ERROR_BARS * float(quoted))
    return abs(float(printed) - float(quoted)) <= allowed
