"""Options that several commands take, and that reach each as one object."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def option_group(name: str, build: Callable[..., object]) -> Callable[[Command], Command]:
    """A decorator that puts the parameters of ``build`` in the place of a command's parameter ``name``.

    The command receives there what ``build`` makes of them.
    """
    shared = inspect.signature(build, eval_str=True).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            group = build(**{option: arguments.pop(option) for option in shared})
            command(**arguments, **{name: group})

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for own in inspect.signature(command, eval_str=True).parameters.values()
            for parameter in (shared.values() if own.name == name else [own])
        ]
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate
