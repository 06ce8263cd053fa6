"""Grafana's data sources, dashboards and alert rules."""

__all__ = ["alerts", "dashboards", "sources"]
