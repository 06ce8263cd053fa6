import numpy as np

from spanpulse_cloud.pages.figures import TIME_AXIS, across_gaps, dates, new_figure, plain, thin
from spanpulse_cloud.pages.imprint import Imprint
from spanpulse_cloud.pages.page import Page

NAME = '</script><b>Pont "d\'Arc"</b> & <img src=x>'


def test_names_stay_text_everywhere_on_a_page(tmp_path, inspect_page):
    page = Page(NAME, NAME)
    page.verdict("alarm", NAME, NAME)
    page.heading(NAME)
    page.text(NAME)
    page.facts({NAME: NAME})
    page.table([NAME], [[NAME]])
    figure = new_figure(TIME_AXIS, "Frequency (Hz)")
    figure.add_scatter(x=dates(np.array([0, 86400.0])), y=[1, 2], name=plain(NAME), showlegend=True)
    page.figure(figure, NAME)
    page.write(tmp_path / "page.html", Imprint(NAME, NAME, NAME, NAME, "identify", [], [NAME]))
    assert inspect_page(tmp_path / "page.html").count(NAME) == 17


def test_thinning_keeps_the_extremes_and_drops_what_is_missing():
    values = np.random.default_rng(0).normal(size=500_000)
    values[[7, 123_456, 400_001]] = np.nan, 50, -50
    rows = thin(values)
    assert len(rows) <= 2000
    assert {123_456, 400_001} <= set(rows) and 7 not in rows


def test_a_line_breaks_at_gaps_and_not_where_the_interval_changes():
    time_s = 3600.0 * np.r_[0:100, 200:300, 324:1500:24]
    values = np.ones(len(time_s))
    values[20:40] = np.nan
    x, y = across_gaps(time_s, values)
    assert x[np.isnan(y)].tolist() == [19 * 3600, 99 * 3600]
