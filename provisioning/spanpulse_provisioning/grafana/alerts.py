"""Alert rules on the fleet's summary: a second way to be told, which also notices when the service stops."""

from typing import Any

from grafana_foundation_sdk.builders import alerting, expr
from grafana_foundation_sdk.models.alerting import RelativeTimeRange

from spanpulse.incidents import State
from spanpulse.influx import schema
from spanpulse_provisioning.grafana.panels import InfluxQuery, as_json
from spanpulse_provisioning.grafana.sources import FLEET, FOLDER


def alert_rules() -> dict[str, Any]:
    levels = (
        f'SELECT last("{schema.LEVEL}") FROM "{schema.STRUCTURE}" WHERE $timeFilter GROUP BY "{schema.ID}"'
    )
    summaries = f'SELECT count("{schema.LEVEL}") FROM "{schema.STRUCTURE}" WHERE $timeFilter'
    titles = {
        State.ALARM: "A structure has changed",
        State.INSTRUMENT: "An instrument is faulty",
        schema.SILENT: "A gateway is silent",
    }
    rules = [
        _rule(state, title, levels, f"$B == {schema.LEVELS[state]}")
        .no_data_state("KeepLast")
        .exec_err_state("KeepLast")
        for state, title in titles.items()
    ]
    stopped = _rule("service", "Spanpulse has stopped reporting", summaries, "$B == 0")
    rules.append(stopped.no_data_state("Alerting").exec_err_state("Alerting"))
    listed = [
        {key: value for key, value in as_json(rule).items() if key not in ("folderUID", "ruleGroup", "orgID")}
        for rule in rules
    ]
    return {
        "apiVersion": 1,
        "groups": [{"name": "spanpulse", "folder": FOLDER, "interval": "1m", "rules": listed}],
    }


def _rule(name: str, title: str, query: str, condition: str) -> alerting.Rule:
    data = (
        alerting.Query("A")
        .datasource_uid(FLEET)
        .relative_time_range(RelativeTimeRange(3600, 0))
        .model(InfluxQuery(query, alias=""))
    )
    last = (
        alerting.Query("B")
        .datasource_uid("__expr__")
        .model(expr.TypeReduce().ref_id("B").expression("A").reducer("last"))
    )
    test = (
        alerting.Query("C")
        .datasource_uid("__expr__")
        .model(expr.TypeMath().ref_id("C").expression(condition))
    )
    return (
        alerting.Rule(title).uid(f"spanpulse-{name}").queries([data, last, test]).condition("C").for_val("0s")
    )
