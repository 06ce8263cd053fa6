"""What pages link to or show: plots, the history as CSV, reports and raw records."""

import math
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.signal import welch
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import EntryKind
from spanpulse.history import open_history
from spanpulse.history.export import export_history
from spanpulse.readers import read_record
from spanpulse.record import Record
from spanpulse.shaking import Shaking
from spanpulse.times import DAY_S, Period, zone
from spanpulse_cloud.briefing import read_series
from spanpulse_cloud.briefing.pictures import Mark, lines_picture, series_picture
from spanpulse_cloud.console.page_request import PageRequest
from spanpulse_cloud.console.raw_files import raw_files
from spanpulse_cloud.monthly import review_month
from spanpulse_cloud.monthly.page import report_page
from spanpulse_cloud.pages.figures import thin
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.shaking import event_page
from spanpulse_cloud.publishing import read_ledger

_LAST_TIME_S = 9e9  # InfluxDB's times end in 2262
_MOST_MARKS = 12
_SEGMENTS = 8  # of a record, for a spectrum that is both smooth and sharp
_ZOOM = 0.25  # the share of a mode's frequency that is shown on each side of it
# A report has its own scripts. The sandbox gives it an origin of its own, with no access to the console.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; img-src data: blob:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


def plot(request: PageRequest) -> Response:
    site, name, history = request.site, request.value("channel"), open_history(request.site)
    if not name:
        raise InputError("Name a channel.")
    end_s = _number(request, "end")
    period = Period(min(_number(request, "start"), end_s - DAY_S), end_s)
    changes = [one for one in (*history.incidents(), *history.notices()) if name in one.channels]
    marks = [Mark(one.onset_s, "began", alarming=True) for one in changes]
    for entry in read_ledger(site).logbook:
        if entry.kind != EntryKind.NOTE and (not entry.channels or name in entry.channels):
            marks.append(Mark(entry.happened_s, entry.kind.replace("_", " ")))
    marks = sorted(
        (mark for mark in marks if period.start_s <= mark.time_s <= end_s), key=lambda mark: mark.time_s
    )
    series = read_series(site, history, name, period)
    return _svg(series_picture(series, marks[-_MOST_MARKS:], zone(site.structure.timezone)))


def spectra(request: PageRequest) -> Response:
    near_hz = _number(request, "near") if request.value("near") else None
    lines = {when: _spectrum(_record(request, request.value(when)), near_hz) for when in ("before", "after")}
    return _svg(lines_picture(lines, "Frequency (Hz)", "Mean power of all channels (dB)"))


def trace(request: PageRequest) -> Response:
    """The channel that moved most."""
    record = _record(request, request.value("file"))
    moved = np.nan_to_num(record.samples - np.nanmedian(record.samples, axis=0))
    column = int(np.abs(moved).max(axis=0).argmax())
    rows = thin(moved[:, column], 1600)
    line = {record.channels[column]: (rows / record.rate_hz, moved[rows, column])}
    return _svg(lines_picture(line, "Time (s)", record.units[column]))


def raw_file(request: PageRequest) -> Response:
    path = _raw_path(request, request.http.path_params["name"])
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


def history_file(request: PageRequest) -> Response:
    site = request.site
    period = (
        Period(_number(request, "start"), _number(request, "end")) if request.value("start") else Period()
    )
    response = _written(lambda path: export_history(open_history(site), path, period), "text/csv")
    response.headers["Content-Disposition"] = f'attachment; filename="{site.id}.csv"'
    return response


def monthly_report(request: PageRequest) -> Response:
    return _report(report_page(review_month(request.site, request.http.path_params["month"])))


def event_report(request: PageRequest) -> Response:
    name = request.http.path_params["name"]
    return _report(event_page(name, Shaking.of(_record(request, name))))


def _report(page: Page) -> Response:
    response = _written(page.write, "text/html")
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    return response


def _written(write: Callable[[Path], object], media_type: str) -> Response:
    """Through a file, so that years of rows are never in memory at once."""
    folder = TemporaryDirectory()
    path = Path(folder.name, "download")
    try:
        write(path)
    except BaseException:
        folder.cleanup()
        raise
    return FileResponse(path, media_type=media_type, background=BackgroundTask(folder.cleanup))


def _spectrum(record: Record, near_hz: float | None) -> tuple[Floats, Floats]:
    samples = np.nan_to_num(record.samples - np.nanmean(record.samples, axis=0))
    hz, power = welch(samples, record.rate_hz, nperseg=max(len(samples) // _SEGMENTS, 1), axis=0)
    shown = np.abs(hz / near_hz - 1) <= _ZOOM if near_hz else hz > 0
    decibels = 10 * np.log10(np.maximum(power[shown].mean(axis=1), np.finfo(float).tiny))
    rows = thin(decibels, 800)
    return hz[shown][rows], decibels[rows]


def _record(request: PageRequest, name: str) -> Record:
    return read_record([_raw_path(request, name)])


def _raw_path(request: PageRequest, name: str) -> Path:
    if path := raw_files(request.site, request.console.server).get(name):
        return path
    raise HTTPException(404, "That raw record is not here.")


def _number(request: PageRequest, name: str) -> float:
    try:
        number = float(request.value(name))
    except ValueError:
        number = math.nan
    if not abs(number) < _LAST_TIME_S:
        raise InputError(f"The address has no usable value for {name!r}.")
    return number


def _svg(picture: bytes) -> Response:
    return Response(picture, media_type="image/svg+xml")
