"""The web console: where a person on call sees what has changed, and decides."""

__all__ = ["app", "cache", "logins"]
