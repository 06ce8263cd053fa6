"""WAV, as sound-card digitisers and hand-held analysers write it. Samples keep the file's own scale."""

import io
import warnings
from typing import BinaryIO

from scipy.io import wavfile

from spanpulse.readers.parts import Part, Series, as_samples
from spanpulse.reading_options import ReadingOptions


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)
        warnings.filterwarnings("error", "Reached EOF")
        rate_hz, samples = wavfile.read(io.BytesIO(stream.read()))
    channels = map(as_samples, samples.reshape(len(samples), -1).T)
    return [Series(f"ch{number}", values, rate_hz) for number, values in enumerate(channels, 1)]
