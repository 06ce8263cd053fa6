"""The published frequencies of the public vibration records."""

from typing import NamedTuple

from spanpulse.modal import mac


class Reference(NamedTuple):
    rate_hz: float | None
    frequencies_hz: tuple[float, ...]
    tolerance: float
    tones_hz: tuple[float, ...] = ()


REFERENCES = {
    "Palisaden_dataset.npy": Reference(100, (1.882, 2.422, 2.687), 0.005),
    "acc_data_hardanger.txt": Reference(None, (0.051, 0.143, 0.184, 0.275, 0.367), 0.02),
    "measurement_1.npy": Reference(256, (1.229, 1.436, 2.100, 4.017, 4.769, 6.683, 7.616, 9.664), 0.005),
    "good_tdms_1.tdms": Reference(None, (0.374,), 0.01, (0.806, 1.604, 2.410, 3.215, 4.014)),
    "Example02_Smartphone_Data.csv": Reference(None, (17.85,), 0.01),
    "set1.npy": Reference(
        100, (2.63186, 2.69173, 3.43042, 8.29742, 8.42882, 10.6272, 14.0053, 14.093, 17.5741), 0.01
    ),
    # The model's frequencies. The record's own last two peaks lie 1.5 to 1.9 % lower.
    "BridgeData.mat": Reference(None, (0.20464, 0.31895, 0.43910, 0.58518, 0.86432, 1.19436), 0.025),
}


def errors(found_hz, references_hz):
    """The relative error of each reference's own partner among the frequencies found."""
    from scipy.optimize import linear_sum_assignment

    table = [[found / reference - 1 for found in found_hz] for reference in references_hz]
    rows, columns = linear_sum_assignment([[error**2 for error in row] for row in table])
    assert len(rows) == len(references_hz)
    return [table[row][column] for row, column in zip(rows, columns, strict=True)]


def partners(modes, later):
    """Each mode with the nearest of the ``later`` ones within 2 % and with a MAC above 0.8, or with None."""

    def partner(mode):
        offsets = {other: abs(other.frequency_hz / mode.frequency_hz - 1) for other in later}
        alike = [other for other in later if offsets[other] < 0.02 and mac(mode.shape, other.shape) > 0.8]
        return min(alike, key=offsets.get, default=None)

    return [(mode, partner(mode)) for mode in modes]
