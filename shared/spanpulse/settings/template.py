"""The site file that ``spanpulse init`` writes. ``##`` begins a remark, and ``#`` a setting that is off."""

import json

from spanpulse.settings import sensor_examples
from spanpulse.settings.site import FORMAT_VERSION, Site
from spanpulse.settings.validation import validated

_HEAD = """\
## One structure and its gateway. Remove the "#" before a setting to use it.
## docs/reference/site-file.md describes them all. Paths are relative to this file.
format_version = {version}

[structure]
name = {name}
## The id names the database, and follows from the name. Set it before you change the name.
# id = "{id}"
## The zone of dates in this file and in commands. Results are always in UTC.
# timezone = "Europe/Zurich"

[analysis]
## A window should hold about 1,000 cycles of the lowest mode. Left out, "every" is the window's length.
window = "10min"
{every}every = "1h"
# band_hz = [0.5, 24.0]
"""

_TAIL = """\
## Modes are learnt from the first windows. To follow only some, or to name them, list them.
# [[modes]]
# name = "f1"
# frequency_hz = 1.17

# [alarms]
# false_alarms_per_decade = 1.0
## Works on the structure: not trained on, and raising nothing.
# exclude = ["2030-06-03..2030-06-14"]

## Fixed limits need no model, so they protect the first weeks.
# [[alarms.limits]]
# channel = "f1"
# low = 1.05

## The latest raw windows fill a ring; those around an incident are kept for good.
{storage}[storage]
{storage}raw_ring_mb = {ring_mb}
# reserve_mb = 200

## With no server, this box does everything. `spanpulse provision` sets one up, and writes these files.
# [server]
# url = "https://monitoring.example.org"
# password_file = "password"
# ca_file = "ca.pem"
# raw_mb_per_day = 50

## For `spanpulse serve`.
# [training]
# first_after = "6d"
# every = "30d"

# [notifications]
# urls_file = "notify.txt"
# escalate_urls_file = "escalate.txt"
"""


def site_file_text(name: str, *, simulated: bool) -> str:
    site = validated(Site, {"structure": {"name": name}})
    off = "" if simulated else "# "
    quoted = json.dumps(site.structure.name, ensure_ascii=False).replace("\x7f", "\\u007f")
    blocks = [
        _HEAD.format(version=FORMAT_VERSION, name=quoted, id=site.id, every=off),
        sensor_examples.SIMULATED if simulated else sensor_examples.HARDWARE,
        sensor_examples.EVENTS,
        _TAIL.format(storage=off, ring_mb=50 if simulated else 1000),
    ]
    return "\n".join(blocks)
