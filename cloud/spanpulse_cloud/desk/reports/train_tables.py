"""A training's results as tables, for the terminal and the page alike."""

from collections.abc import Iterator

from spanpulse_cloud.pages.listing import Listing
from spanpulse_models.training import Training


def tables(training: Training) -> Iterator[Listing]:
    yield from (comparison(training, view) for view in training.views)
    yield from (table for table in (tests(training), detectable(training)) if table.rows)


def comparison(training: Training, view: str, *, chosen_only: bool = False) -> Listing:
    manifest = training.bundle.manifest
    units, places = manifest.units, {target: place for place, target in enumerate(manifest.targets)}
    scores = sorted(training.views[view].scores, key=lambda score: places[score.target])
    sensitive = any(score.sensitivity is not None for score in scores)
    headers = ["Target", "Model", "Held-out error", "Variance removed", *["Sensitivity per °C"] * sensitive]
    rows = [
        [
            score.target,
            score.model + (" ✓" if score.chosen and not chosen_only else ""),
            _amount(score.held_out_error, units.get(score.target, "")),
            f"{100 * score.variance_removed:.1f} %",
            _amount(score.sensitivity or 0.0, units.get(score.target, ""), "+"),
        ][: len(headers)]
        for score in scores
        if score.chosen or not chosen_only
    ]
    return Listing(
        f"{view.capitalize()} view" + ("" if chosen_only else " (✓ is in the bundle)"), headers, rows
    )


def tests(training: Training) -> Listing:
    rows = [
        [one.test, one.subject, f"{one.statistic:.2f}", f"{one.critical_value:.2f}", one.conclusion]
        for one in training.findings
    ]
    return Listing("Cointegration tests", ["Test", "Of", "Statistic", "Critical at 5 %", "Conclusion"], rows)


def detectable(training: Training) -> Listing:
    manifest = training.bundle.manifest
    rows = [
        [target, *(_amount(size, manifest.descriptions[target].unit) for size in (change.day, change.month))]
        for target, change in (manifest.limits.detectable.items() if manifest.limits else ())
    ]
    return Listing("Smallest detectable change", ["Target", "In a day", "In a month"], rows)


def _amount(value: float, unit: str, sign: str = "") -> str:
    return f"{value:{sign}#.3g} {unit}".strip()
