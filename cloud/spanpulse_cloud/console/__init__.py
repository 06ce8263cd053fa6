"""The web console: where a person on call sees what has changed, and decides."""
