"""The kinds of panel that the dashboards are made of."""

import json
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

from spanpulse.incidents import State
from spanpulse.influx import schema

_COLOURS = {
    State.NORMAL: "green",
    State.LEARNING: "blue",
    State.UNVERIFIED: "purple",
    State.INSTRUMENT: "orange",
    schema.SILENT: "yellow",
    State.ALARM: "red",
}


class InfluxQuery(Builder[Dataquery], Dataquery):
    """Raw InfluxQL, for which the SDK has no builder."""

    def __init__(self, query: str, result_format: str = "time_series", alias: str = "$col") -> None:
        self._fields = {
            "refId": "A",
            "query": query,
            "rawQuery": True,
            "resultFormat": result_format,
            "alias": alias,
        }

    def build(self) -> Dataquery:
        return self

    def to_json(self) -> dict[str, Any]:
        return self._fields


def as_json(builder: Builder[Any]) -> Any:
    return json.loads(JSONEncoder().encode(builder.build()))


def source(uid: str) -> styles.DataSourceRef:
    return styles.DataSourceRef(type_val="influxdb", uid=uid)


def over_time(measurement: str, *fields: str, tag: str = "") -> str:
    """A query whose gaps stay gaps."""
    groups = f'time($__interval), "{tag}"' if tag else "time($__interval)"
    return f'SELECT {", ".join(fields)} FROM "{measurement}" WHERE $timeFilter GROUP BY {groups} fill(null)'


def lines(title: str, query: str, unit: str = "none", alias: str = "$col") -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
    panel = timeseries.Panel().title(title).unit(unit).legend(legend).span(12).height(8)
    return panel.show_points(styles.VisibilityMode.AUTO).with_target(InfluxQuery(query, alias=alias))


def rows(title: str, query: str, empty: str, *, hidden: tuple[str, ...] = ()) -> table.Panel:
    hide = models.DataTransformerConfig(
        id_val="organize", options={"excludeByName": dict.fromkeys(hidden, True)}
    )
    panel = table.Panel().title(title).no_value(empty).span(24).height(7)
    return panel.with_target(InfluxQuery(query, "table", alias="")).with_transformation(hide)


def latest(title: str, query: str, empty: str, unit: str = "none") -> stat.Panel:
    last = common.ReduceDataOptions().calcs(["lastNotNull"])
    panel = stat.Panel().title(title).no_value(empty).unit(unit).reduce_options(last).span(6).height(4)
    return (
        panel.graph_mode(styles.BigValueGraphMode.NONE)
        .color_scheme(_plain_colour())
        .with_target(InfluxQuery(query))
    )


def state_now(title: str, query: str) -> stat.Panel:
    panel = latest(title, query, schema.SILENT).mappings(state_mappings())
    return panel.color_mode(styles.BigValueColorMode.BACKGROUND)


def states(title: str, query: str, alias: str = "$col") -> statetimeline.Panel:
    panel = statetimeline.Panel().title(title).mappings(state_mappings()).color_scheme(_plain_colour())
    return panel.span(24).height(4).with_target(InfluxQuery(query, alias=alias))


def state_mappings() -> list[models.ValueMapping]:
    """Levels and states as coloured words. No value at all is silence, never normal."""
    words = {
        state: models.ValueMappingResult(text=str(state), color=colour) for state, colour in _COLOURS.items()
    }
    levels = {str(schema.LEVELS[state]): word for state, word in words.items()}
    nothing = models.DashboardSpecialValueMapOptions(models.SpecialValueMatch.NULL, words[schema.SILENT])
    return [models.ValueMap(options=levels | words), models.SpecialValueMap(options=nothing)]


def _plain_colour() -> dashboard.FieldColor:
    """Grafana's own default is green, which would read as a verdict."""
    return dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("text")
