"""Where things are found: what the set-up files, the messages, the console and an upgrade must agree on."""

CONSOLE_PORT = 8750
CONSOLE_PATH = "/console"
CONSOLE_FOLDER = "secrets/console"
"""In the server's folder: people's logins, the key that signs their sessions, and the front's host names."""
ARGUMENTS_FILE = "arguments.json"
"""In the server's folder: the arguments of ``spanpulse provision``, which an upgrade gives it again."""
