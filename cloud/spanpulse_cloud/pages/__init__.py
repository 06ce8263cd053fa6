"""What reports are built of: an HTML page that opens offline, and the figures that several of them show."""

__all__ = [
    "channel_figures",
    "figures",
    "findings",
    "imprint",
    "listing",
    "page",
    "palette",
    "rates",
    "shaking",
    "structure",
]
