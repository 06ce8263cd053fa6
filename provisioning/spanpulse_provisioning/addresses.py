"""Where the console is found: what the set-up files, the messages and the console itself must agree on."""

CONSOLE_PORT = 8750
CONSOLE_PATH = "/console"
CONSOLE_FOLDER = "secrets/console"
"""In the server's folder: people's logins, the key that signs their sessions, and the front's host names."""
