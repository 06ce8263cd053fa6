"""The colours and marks of every page and picture."""

INK = "#1c2733"
GREY = "#8794a1"
BAND = "rgba(31, 95, 168, 0.16)"
COLOURS = ("#1f5fa8", "#d9730d", "#13795b", "#8e4a9e", "#56a5d6", "#8a6d1d", "#c2507f", "#4d5966")
STATE_COLOURS = {
    "alarm": "#b3261e",
    "instrument": "#b45f06",
    "learning": "#1f5fa8",
    "unverified": "#5f6b78",
    "normal": "#13795b",
}
STATE_MARKS = {"alarm": "▲", "instrument": "◆", "learning": "○", "unverified": "?", "normal": "✓"}
