"""From a record to its spectrum: checking the channels, and finding runs, impacts and bursts of load."""
