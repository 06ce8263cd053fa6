"""The four dashboards. All but the fleet's show the structure that is chosen at their top."""

from collections.abc import Sequence
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard
from grafana_foundation_sdk.models.dashboard import (
    DashboardLinkType,
    DynamicConfigValue,
    ValueMap,
    ValueMappingResult,
    VariableHide,
    VariableRefresh,
    VariableSort,
)

from spanpulse import columns
from spanpulse.channels import Quantity
from spanpulse.influx import schema
from spanpulse.influx.schema import EVENT, HEARTBEAT, INCIDENT, LEVEL, MODEL, OBSERVATION, SENSOR, STRUCTURE
from spanpulse.settings.site import FLEET_DATABASE, Site
from spanpulse_provisioning.grafana.panels import (
    as_json,
    latest,
    lines,
    over_time,
    rows,
    source,
    state_mappings,
    state_now,
    states,
)
from spanpulse_provisioning.grafana.sources import FLEET, source_uid

RECENTLY = "time > now() - 1h"
_CHOSEN = "${structure}"
_TARGET = "${target:raw}"
_TRENDS = "per_year per_year_std too_early total speeding_up limit"
_PLOTTED = (Quantity.TEMPERATURE, Quantity.TILT, Quantity.STRAIN, Quantity.DISPLACEMENT, Quantity.CRACK)


def dashboards(sites: Sequence[Site]) -> dict[str, Any]:
    """As JSON by name."""
    interval_s = max(site.analysis.interval_s for site in sites)
    return {
        "fleet": _board("fleet", "Fleet", "7d", FLEET, _fleet(sites), "10m"),
        "structure": _board(
            "structure",
            "Structure",
            "30d",
            _CHOSEN,
            _structure(sites),
            f"{interval_s:.0f}s",
            _targets(),
            *map(_channels_of, _PLOTTED),
        ),
        "gateway": _board("gateway", "Gateway health", "7d", _CHOSEN, _gateway(), "10m"),
        "models": _board("models", "Models", "2y", _CHOSEN, _models(), "1d"),
    }


def _board(
    name: str, title: str, span: str, uid: str, panels: list[Any], interval: str, *variables: Any
) -> Any:
    others = (
        dashboard.DashboardLink("Spanpulse")
        .type(DashboardLinkType.DASHBOARDS)
        .tags(["spanpulse"])
        .include_vars(True)
    )
    board = dashboard.Dashboard(title).uid(f"spanpulse-{name}").tags(["spanpulse"]).link(others)
    board.time(f"now-{span}", "now").timezone("utc").refresh("5m")
    if uid == _CHOSEN:
        board.with_variable(dashboard.DatasourceVariable("structure").type("influxdb").regex(r"/\[\w+\]$/"))
    for variable in variables:
        board.with_variable(variable)
    for number, panel in enumerate(panels, 1):
        board.with_panel(panel.id(number).datasource(source(uid)).interval(interval))
    document = as_json(board)
    for variable in document["templating"].get("list", []):
        for key in ("auto", "auto_count", "auto_min"):  # the SDK adds them, and Grafana's schema has none
            variable.pop(key, None)
    return document


def _targets() -> dashboard.QueryVariable:
    names = f"/^(.*?)(?:{columns.COHERENCE})?(?:{columns.RESIDUAL}|{columns.DAMPING})$/"
    variable = dashboard.QueryVariable("target").query(f'SHOW FIELD KEYS FROM "{OBSERVATION}"').regex(names)
    variable.datasource(source(_CHOSEN)).refresh(VariableRefresh.ON_DASHBOARD_LOAD)
    return variable.sort(VariableSort.NATURAL_ASC).multi(True).include_all(True)


def _channels_of(quantity: Quantity) -> dashboard.QueryVariable:
    """The channels that the gateway describes as measuring this."""
    query = f'SHOW TAG VALUES FROM "{schema.DESCRIPTION}" WITH KEY = "{schema.CHANNEL_NAME}"'
    variable = dashboard.QueryVariable(quantity).query(f"{query} WHERE \"{schema.QUANTITY}\" = '{quantity}'")
    variable.datasource(source(_CHOSEN)).refresh(VariableRefresh.ON_DASHBOARD_LOAD)
    return variable.multi(True).include_all(True).hide(VariableHide.HIDE_VARIABLE)


def _last(measurement: str, fields: str, where: str, tags: str) -> str:
    """The latest values of some fields, a row for each value of the tags."""
    selected = ", ".join(f'last("{field}") AS "{field}"' for field in fields.split())
    return f'SELECT {selected} FROM "{measurement}" WHERE {where} GROUP BY {tags}'


def _fleet(sites: Sequence[Site]) -> list[Any]:
    query = _last(
        STRUCTURE, "rank name state reason open_incidents bundle_version", RECENTLY, f'"{schema.ID}"'
    )
    link = [{"title": "Open", "url": "/d/spanpulse-structure?var-structure=${__data.fields.id.text}"}]
    # The link names a data source. Given one that it does not know, Grafana shows the first structure.
    uids = {site.id: ValueMappingResult(text=source_uid(site.id)) for site in sites}
    coloured = [
        DynamicConfigValue("mappings", state_mappings()),
        DynamicConfigValue("custom.cellOptions", {"type": "color-background"}),
    ]
    worklist = (
        rows(
            "Who needs me today",
            query,
            "Unknown: spanpulse serve has not reported for an hour",
            hidden=("Time",),
        )
        .sort_by([common.TableSortByFieldState().display_name("rank")])
        .override_by_name("state", coloured)
        .override_by_name(schema.ID, [DynamicConfigValue("mappings", [ValueMap(options=uids)])])
        .override_by_name("name", [DynamicConfigValue("links", link)])
    )
    history = states("States", over_time(STRUCTURE, f'max("{LEVEL}")', tag=schema.ID), f"$tag_{schema.ID}")
    return [worklist.height(14), history.height(12)]


def _state_now(sites: Sequence[Site]) -> str:
    """As the service found it, like the alert rules. Only it knows when a logger's row is overdue."""
    shortened = {site.id: uid for site in sites if (uid := source_uid(site.id)) != site.id}
    chosen = [f"\"{schema.ID}\" = '{_CHOSEN}'"]
    chosen += [f"(\"{schema.ID}\" = '{name}' AND '{uid}' = '{_CHOSEN}')" for name, uid in shortened.items()]
    summaries = f'"{FLEET_DATABASE}".."{STRUCTURE}"'
    return f'SELECT last("{LEVEL}") FROM {summaries} WHERE {RECENTLY} AND ({" OR ".join(chosen)})'


def _structure(sites: Sequence[Site]) -> list[Any]:
    measured, expected = (
        f'mean("{_TARGET}") AS "measured"',
        f'mean("{_TARGET}{columns.EXPECTED}") AS "expected"',
    )
    residual = f'mean("{_TARGET}{columns.RESIDUAL}") AS "residual"'
    total = f'mean("{_TARGET}{columns.TOTAL_CHANGE}") AS "change"'
    detectable = f'max("{_TARGET}{columns.DETECTABLE}") AS "detectable"'
    not_judged = f'SELECT "{schema.NOT_JUDGED}" FROM "{schema.VERDICT}" ORDER BY time DESC LIMIT 1'
    notices = f'SELECT "{schema.ID}", "{schema.OPEN}", "channels", "evidence" FROM "{schema.NOTICE}"'
    trends = _last(schema.TREND, _TRENDS, "$timeFilter", f'"{schema.TARGET}"')
    incidents = f'SELECT "{schema.ID}", "kind", "{schema.OPEN}", "channels", "evidence" FROM "{INCIDENT}"'
    described = f'"{schema.CHANNEL_NAME}", "{schema.QUANTITY}"'
    channels = _last(schema.DESCRIPTION, "unit role label place", "time > 0", described)
    events = f'SELECT "{schema.CHANNEL}", "{schema.PEAK}" AS "peak (m/s²)", "file" FROM "{EVENT}"'
    return [
        state_now("State now", _state_now(sites)),
        states("Most urgent state", over_time(OBSERVATION, f'max("{LEVEL}") AS "state"')).span(18),
        rows("Measured, and not judged", not_judged, "–").height(3),
        rows("Incidents", f"{incidents} ORDER BY time DESC LIMIT 100", "–"),
        rows("Notices, which raise no alarm", f"{notices} ORDER BY time DESC LIMIT 100", "–"),
        rows("Trends without the weather, in each channel's unit", trends, "–", hidden=("Time",)),
        lines(
            "Score (above 1 is beyond the limits)",
            over_time(OBSERVATION, f'max("{columns.SCORE}") AS "score"'),
        ),
        rows("Channels, and the units of their plots", channels, "–", hidden=("Time",)),
        *(
            lines(one.words.capitalize(), over_time(OBSERVATION, f"mean(/^${{{one}:regex}}$/)"))
            for one in _PLOTTED
        ),
        lines("Ageing proxies", over_time(OBSERVATION, f"mean(/^{columns.PROXY}/)")),
        *(
            lines(title, over_time(OBSERVATION, *fields))
            .span(24)
            .repeat("target")
            .repeat_direction("h")
            .max_per_row(3)
            for title, fields in (
                ("$target: measured and expected", (measured, expected)),
                ("$target: residual, whole change, and detectable step", (residual, total, detectable)),
            )
        ),
        rows("Impacts and earthquakes", f"{events} WHERE $timeFilter ORDER BY time DESC LIMIT 100", "–"),
    ]


def _gateway() -> list[Any]:
    def now(title: str, field: str, unit: str = "none") -> Any:
        return latest(
            title, f'SELECT last("{field}") FROM "{HEARTBEAT}" WHERE {RECENTLY}', schema.SILENT, unit
        )

    def course(title: str, fields: str, unit: str = "none") -> Any:
        return lines(
            title, over_time(HEARTBEAT, *(f'max("{name}") AS "{name}"' for name in fields.split())), unit
        )

    sensor = schema.SENSOR_NAME
    texts = '"problems", "update_problem", "clock_trusted", "software"'
    notes = f'SELECT {texts} FROM "{HEARTBEAT}" ORDER BY time DESC LIMIT 1'
    return [
        now("Running for", "uptime_s", "s"),
        now("Bundle", "bundle_version"),
        now("Waiting for upload", "backlog"),
        now("Disk free", "disk_free_mb", "decmbytes"),
        rows("Last heartbeat", notes, "–").height(4),
        rows(
            "Sensors",
            _last(SENSOR, f"{schema.WORKING} problem gaps restarts", RECENTLY, f'"{sensor}"'),
            "–",
            hidden=("Time",),
        ),
        lines(
            "Measured sample rate",
            over_time(SENSOR, 'mean("rate_hz")', tag=sensor),
            "hertz",
            f"$tag_{sensor}",
        ),
        course("Backlog and losses", "backlog refused dropped_raw dropped_messages journal_rescues"),
        course("Processor", "cpu_percent", "percent"),
        course("Memory", "memory_mb", "decmbytes"),
    ]


def _models() -> list[Any]:
    tags = f'"{schema.TARGET}", "{schema.VIEW}"'
    figures = "bundle_version model held_out_error variance_removed detectable_in_day detectable_in_month"

    def course(title: str, field: str) -> Any:
        query = f'SELECT "{field}" FROM "{MODEL}" WHERE $timeFilter GROUP BY {tags}'
        return lines(title, query, alias=f"$tag_{schema.TARGET} ($tag_{schema.VIEW})")

    return [
        rows(
            "The latest models (sizes in each target's unit)",
            _last(MODEL, figures, "time > 0", tags),
            "–",
            hidden=("Time",),
        ).height(12),
        course("Held-out error, in the target's unit", "held_out_error"),
        course("Smallest change detectable in a month, in the target's unit", "detectable_in_month"),
        lines(
            "Bundle behind the verdicts",
            over_time(OBSERVATION, f'max("{columns.BUNDLE_VERSION}") AS "version"'),
        ).span(24),
    ]
