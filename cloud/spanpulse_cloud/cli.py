"""The ``spanpulse`` command."""

from spanpulse.console import command_group, run_command
from spanpulse.errors import InputError
from spanpulse_cloud.extras import advice

_COMMANDS = [
    *("demo", "inspect", "identify", "compare", "event", "track"),
    *("train", "assess", "trends", "climate", "calibrate"),
    *("init", "export", "provision", "logins", "serve", "console", "status", "report", "drill"),
    *("acknowledge", "logbook", "settings", "rebaseline", "rollback", "publish", "keys", "backup", "restore"),
]


def main() -> None:
    run_command(_run)


def _run() -> None:
    try:
        command_group(
            "spanpulse_cloud.commands", _COMMANDS, "Structural health monitoring, at a desk or on a server."
        )()
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("spanpulse"):
            raise
        raise InputError(advice(error.name)) from error
