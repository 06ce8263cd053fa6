"""How hard a structure shook: peaks, RMS values and response spectra."""
