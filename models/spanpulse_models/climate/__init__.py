"""What a warming climate will do to the frequencies and other targets of a bundle."""

from spanpulse_models.climate.driving import thermometers
from spanpulse_models.climate.local import USUAL_DAILY_RANGE_C, to_mean
from spanpulse_models.climate.outlook import Crossing, ScenarioOutlook, Spread, TargetOutlook
from spanpulse_models.climate.projection import AIR, MOST_RUNS, Projection, project_climate
from spanpulse_models.climate.runs import HISTORICAL, ClimateRun, Statistic, days_at, decimal_years, years_of

__all__ = [
    "AIR",
    "HISTORICAL",
    "MOST_RUNS",
    "USUAL_DAILY_RANGE_C",
    "ClimateRun",
    "Crossing",
    "Projection",
    "ScenarioOutlook",
    "Spread",
    "Statistic",
    "TargetOutlook",
    "days_at",
    "decimal_years",
    "project_climate",
    "thermometers",
    "to_mean",
    "years_of",
]
