"""What both commands share: exit statuses, and output in which users' text stays text."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from spanpulse.errors import InputError, SpanpulseError

if TYPE_CHECKING:
    from rich.console import Console

OnProgress = Callable[[float, float], None]
"""Called with the work done so far and the work in all."""


def command_group(packages: Mapping[str, str], summary: str) -> Callable[[], object]:
    """``packages`` says, by subcommand, where the module is that has the function of the same name."""
    from typer import Option, Typer

    def show_version(asked: bool) -> None:
        if asked:
            from importlib.metadata import version

            print(version("spanpulse"))
            sys.exit()

    group = Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    option = Option(
        False, "--version", callback=show_version, is_eager=True, help="Show the version and exit."
    )

    @group.callback(help=summary)
    def common(version: bool = option) -> None:
        pass

    asked = [name for name in sys.argv[1:2] if name in packages]
    for name in asked or packages:
        command = getattr(import_module(f"{packages[name]}.{name}"), name)
        first_line = (command.__doc__ or "").partition("\n")[0]  # left to itself, typer cuts it short
        group.command(name, short_help=first_line)(command)
    return group


def run_command(command: Callable[[], object]) -> None:
    """Run a command, turning the errors that we expect into one message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command()
    except SpanpulseError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 2)


def say(message: str) -> None:
    """Tell the user something on standard error, which keeps ``--json`` clean."""
    print(message, file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str | None = None,
    *,
    width: int | None = None,
) -> None:
    """``width`` is the most columns that it may take."""
    from rich import box
    from rich.table import Column, Table

    columns = (Column(header, overflow="fold") for header in headers)
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    console = _console(stderr=False)
    console.print(table, width=width)


@contextmanager
def progress(description: str) -> Iterator[OnProgress]:
    """Show a progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), console=_console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _console(*, stderr: bool) -> Console:
    from rich.console import Console

    on_screen = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=None if on_screen else 200
    )


def _fail(message: str, status: int) -> None:
    say(f"Error: {message}")
    sys.exit(status)
