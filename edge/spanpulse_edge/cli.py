"""The ``spanpulse-edge`` command."""

from spanpulse.terminal import command_group, run_command


def main() -> None:
    commands = dict.fromkeys(["run", "check", "status", "update"], "spanpulse_edge.commands")
    run_command(command_group(commands, "The Spanpulse gateway."))
