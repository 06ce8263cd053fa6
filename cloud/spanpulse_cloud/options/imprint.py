"""The options of every command that writes a report."""

import inspect
import shlex
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option
from typer.models import ArgumentInfo

from spanpulse_cloud.pages.imprint import Imprint

UNSIGNED = Imprint()

_OUTPUTS = ("report", "output", "as_json")


def _signing_options(
    *,
    title: Annotated[str, Option(metavar="TEXT", help="The report's title.", show_default=False)] = "",
    client: Annotated[str, Option(metavar="NAME", help="Who the report is for.", show_default=False)] = "",
    author: Annotated[str, Option(metavar="NAME", help="Who signs the report.", show_default=False)] = "",
    remarks: Annotated[
        str, Option(metavar="TEXT", help="Text for the top of the report.", show_default=False)
    ] = "",
) -> None:
    """Only its signature is used."""


def signed(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of a report, which it receives as its parameter ``imprint``.

    The imprint also has the command's input files and settings. Put this above other decorators, so that it
    sees the options as they were typed.
    """
    shared = inspect.signature(_signing_options).parameters
    own = dict(inspect.signature(command, eval_str=True).parameters)
    del own["imprint"]

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        texts = {name: arguments.pop(name) for name in shared}
        given = {name: value for name, value in arguments.items() if name not in _OUTPUTS}
        inputs = [item for value in given.values() for item in _items(value) if isinstance(item, Path)]
        settings = list(_as_typed(given, own))
        command(
            **arguments, imprint=Imprint(**texts, command=command.__name__, inputs=inputs, settings=settings)
        )

    parameters = [*own.values(), *shared.values()]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def _as_typed(arguments: Mapping[str, Any], parameters: Mapping[str, inspect.Parameter]) -> Iterator[str]:
    """The options that differ from their defaults."""
    for name, value in arguments.items():
        parameter, flag = parameters[name], "--" + name.replace("_", "-")
        declared: Any = (None, *get_args(parameter.annotation))[-1]
        if isinstance(declared, ArgumentInfo) or parameter.default in (parameter.empty, value):
            continue
        if isinstance(value, bool):  # typer keeps an annotated option's "--on/--off" as its default
            yield flag if value else declared.default.rpartition("/")[2]
        elif isinstance(value, list):
            yield from (f"{flag} {_word(item)}" for item in value)
        else:
            yield " ".join([flag, *map(_word, _items(value))])


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _word(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else shlex.quote(str(value))
