"""Structural health monitoring. The public names load on first use, so that commands start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spanpulse.bundle import Bundle as Bundle
    from spanpulse.channels import Channel as Channel
    from spanpulse.errors import InputError as InputError
    from spanpulse.modal import Mode as Mode
    from spanpulse.readers import read_record as read_record
    from spanpulse.readers import read_table as read_table
    from spanpulse.record import Record as Record
    from spanpulse.table import Table as Table
    from spanpulse.times import Period as Period
    from spanpulse_cloud.desk.api import assess as assess
    from spanpulse_cloud.desk.api import compare as compare
    from spanpulse_cloud.desk.api import identify as identify
    from spanpulse_cloud.desk.api import track as track
    from spanpulse_cloud.desk.api import train as train
    from spanpulse_cloud.desk.api import trends as trends

_MODULES = {
    "Bundle": "spanpulse.bundle",
    "Channel": "spanpulse.channels",
    "InputError": "spanpulse.errors",
    "Mode": "spanpulse.modal",
    "Period": "spanpulse.times",
    "Record": "spanpulse.record",
    "Table": "spanpulse.table",
    "read_record": "spanpulse.readers",
    "read_table": "spanpulse.readers",
    **dict.fromkeys(
        ["assess", "compare", "identify", "track", "train", "trends"], "spanpulse_cloud.desk.api"
    ),
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'spanpulse' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
