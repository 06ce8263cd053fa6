"""How good a published bundle is, for Grafana's page of models."""

import logging

from spanpulse.errors import SpanpulseError
from spanpulse.influx import Connection
from spanpulse.influx.client import shared_client
from spanpulse.influx.points import to_lines
from spanpulse.influx.schema import ModelSummary
from spanpulse.settings.site import Site
from spanpulse_cloud.retraining import Decision

log = logging.getLogger(__name__)


def write_model_summary(site: Site, decision: Decision, version: int, time_s: float) -> None:
    connection = Connection.of_reader(site)
    limits = decision.bundle.manifest.limits if decision.bundle else None
    if not (connection and limits and decision.scores):
        return
    summaries = (
        ModelSummary(
            time_s,
            score.target,
            score.view,
            version,
            score.model,
            score.held_out_error,
            score.variance_removed,
            limits.detectable[score.target].day,
            limits.detectable[score.target].month,
        )
        for score in decision.scores
    )
    try:
        shared_client(connection).write(site.database, [line for one in summaries for line in to_lines(one)])
    except SpanpulseError as error:
        log.warning("%s: the summary of bundle %d was not written: %s", site.id, version, error)
