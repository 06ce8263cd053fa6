"""One file, played back window by window."""

from collections.abc import Iterable
from pathlib import Path

from spanpulse.errors import InputError
from spanpulse.settings.sensors import Moment
from spanpulse.times import Period, parse_time
from spanpulse_edge.drivers.files import FileSensor, FileSettings, LoggerFile


class ReplaySettings(FileSettings):
    """``start`` takes the place of the file's own date."""

    file: Path
    start: Moment | None = None


class Replay(FileSensor):
    Settings = ReplaySettings
    settings: ReplaySettings

    def prepare(self) -> None:
        path, start = self.site.resolve(self.settings.file), self.settings.start
        self._contents = self.load(path, parse_time(start, self.site.structure.timezone) if start else None)
        self.known = self._contents.stretches
        if not any(map(self.fills_a_window, self.known)):
            longest_s = max((each.end_s - each.start_s for each in self.known), default=0)
            raise InputError(
                f"{path} is too short: it lasts {longest_s:g} s, "
                f"and a window {self.site.analysis.window:g} s. Shorten 'window' in [analysis]."
            )
        self.recording(self.known[0].start_s, self.site.analysis.window)  # to meet its channels

    def contents_during(self, period: Period) -> Iterable[LoggerFile]:
        return [self._contents]
