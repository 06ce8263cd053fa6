"""The public histories as tables."""

import numpy as np
from scipy.io import loadmat

from spanpulse.readers import read_table
from spanpulse.simulator import START_S
from spanpulse.table import Table

DAM_TARGETS = ["CB2_236_196", "CB3_195_161", "C4_C5", "PZCB2"]
DAM_DRIVERS = ["Water_Level", "Ta"]


def tie_rod(data):
    """Six frequencies and a temperature. The files have no times, so the rows are ten minutes apart."""
    folder = data / "history" / "tie-rod"
    frequencies = loadmat(folder / "frequencies.mat")["frequencies"]
    numbers = {f"f{number + 1}": column for number, column in enumerate(frequencies.T)}
    numbers["temperature"] = loadmat(folder / "temperatures.mat")["TEMP"][0]
    return Table(START_S + 600.0 * np.arange(len(frequencies)), numbers)


def dam(data):
    return read_table(data / "history" / "ThemeA_data_fmt03.xlsx")
