"""The sections of ``site.toml``, one module for each."""

__all__ = [
    "alarms",
    "analysis",
    "channels",
    "events",
    "geometry",
    "remote",
    "section",
    "sensors",
    "site",
    "storage",
    "template",
    "toml_file",
    "training",
    "validation",
]
