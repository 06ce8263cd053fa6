"""What a check reports."""

from dataclasses import dataclass
from enum import StrEnum


class CheckStatus(StrEnum):
    """Monitoring works in spite of a warning, and not in spite of a failure."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class CheckResult:
    subject: str
    check: str
    outcome: CheckStatus
    found: str
    advice: str = ""

    def __str__(self) -> str:
        """Plain lines, which a phone on a ladder can show."""
        mark = self.outcome if self.outcome == CheckStatus.OK else self.outcome.upper()
        advice = f"\n{'':8}{self.advice}" if self.advice else ""
        return f"{mark:8}{self.subject}, {self.check}: {self.found}{advice}"


@dataclass(frozen=True)
class Subject:
    """Makes the findings about one sensor, or about the gateway."""

    name: str

    def ok(self, check: str, found: str) -> CheckResult:
        return CheckResult(self.name, check, CheckStatus.OK, found)

    def warning(self, check: str, found: str, advice: str) -> CheckResult:
        return CheckResult(self.name, check, CheckStatus.WARNING, found, advice)

    def failed(self, check: str, found: str, advice: str) -> CheckResult:
        return CheckResult(self.name, check, CheckStatus.FAILED, found, advice)
