"""Reading climate scenarios: CH2018 and other tables, and CF NetCDF."""

from spanpulse_cloud.scenarios.files import read_observed, read_scenarios, scenario_files

__all__ = ["read_observed", "read_scenarios", "scenario_files"]
