"""The ``spanpulse`` command."""

from spanpulse.errors import InputError
from spanpulse.terminal import command_group, run_command
from spanpulse_cloud.extras import advice

_AT_A_DESK = "inspect identify compare event track train assess trends climate calibrate"
_FOR_A_SITE = (
    "demo init export provision logins serve console status report drill "
    "acknowledge logbook settings rebaseline rollback publish keys backup restore"
)
_COMMANDS = {
    **dict.fromkeys(_AT_A_DESK.split(), "spanpulse_cloud.desk.commands"),
    **dict.fromkeys(_FOR_A_SITE.split(), "spanpulse_cloud.commands"),
}


def main() -> None:
    run_command(_run)


def _run() -> None:
    try:
        command_group(_COMMANDS, "Structural health monitoring, at a desk or on a server.")()
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("spanpulse"):
            raise
        raise InputError(advice(error.name)) from error
