"""Numbers as people and loggers write them."""

import math
import re
import unicodedata

from spanpulse.guessing.headers import is_unit

NO_VALUE = (
    r"(?i)^(|[-+]?(nan|inf|infinity|∞|1\.#[a-z]+0*)|n\.?[/ ]?[av]\.?|<na>|nat|null|nil|none|missing|no ?data"
    r"|[-–—*?./]+|#[a-z/0]+[!?]?|#+)$"
)
_NUMBER = re.compile(r"([-+(]?) ?([.,]?\d[\d.,]*?)((?:[eEdD][-+]?\d+)?)([-)]?) ?([^\d\s.,:+-]\S{0,9})?", re.A)
PLAIN_NUMBER = r"^-?\d+%s\d*([eE][-+]?\d{1,2})?$"
_PLAIN_WITH_POINT = re.compile(PLAIN_NUMBER % r"\.?", re.A)
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_FORMS = {
    ".": re.compile(rf"(?:\d*|{_GROUPED % ','})(?:\.\d*)?"),
    ",": re.compile(rf"(?:\d*|{_GROUPED % '[.]'})(?:,\d*)?"),
}


def is_no_value(cell: str) -> bool:
    return bool(re.match(NO_VALUE, cell))


def is_number(cell: str) -> bool:
    return bool((len(cell) < 60 and _PLAIN_WITH_POINT.match(cell)) or readings_of(cell))


def stated_number(text: str, decimal: str | None) -> float:
    """A number above cells with this decimal mark. NaN if 1.000 could be one or a thousand."""
    found = readings_of(text)
    if len(set(found.values())) < 2:
        return next(iter(found.values()), math.nan)
    mark = decimal or "."
    return found[mark] if mark in text or decimal == "." else math.nan


def readings_of(cell: str) -> dict[str, float]:
    """The cell's value for each decimal mark under which it is a number."""
    match = _match(cell)
    if not match or (match[5] and not is_unit(match[5])):
        return {}
    before, digits, exponent, after = match.groups()[:4]
    if before + after not in ("", "+", "-", "()"):
        return {}
    sign, exponent = "-" * (before + after in ("-", "()")), exponent.lower().replace("d", "e")
    return {
        mark: float(sign + digits.replace(other, "").replace(mark, ".") + exponent)
        for mark, other in (".,", ",.")
        if _FORMS[mark].fullmatch(digits) and not (exponent and other in digits)
    }


def _match(cell: str) -> re.Match[str] | None:
    if len(cell) > 60:
        return None
    text = unicodedata.normalize("NFKC", cell.partition("±")[0]).strip().replace("−", "-").replace("–", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?", text):
        text = re.sub("[ '’]", "", text)
    return _NUMBER.fullmatch(text)


def unit_beside(cell: str) -> str:
    match = _match(cell)
    return match[5] if match and match[5] and is_unit(match[5]) else ""
