"""From observations to states and incidents: the same code on the gateway and at a desk."""

from spanpulse.verdict.assessment import Assessment
from spanpulse.verdict.judge import Judge, assess

__all__ = ["Assessment", "Judge", "assess", "detection", "tuning"]
