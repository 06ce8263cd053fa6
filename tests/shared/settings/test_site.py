import re
import tomllib
import unicodedata

import pytest

from spanpulse.errors import InputError
from spanpulse.influx import Connection
from spanpulse.settings.site import load_site
from spanpulse.settings.template import site_file_text

HEAD = '[structure]\nname = "Pont de l\'Île"\n'
SENSOR = '[[sensors]]\nname = "a"\ndriver = "simulator"\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.toml").write_bytes(text.encode(encoding))
    return load_site(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEAD + '[analysis]\nwindwo = "10min"',
            "'windwo' in [analysis] is not a setting; did you mean 'window'?",
        ),
        (HEAD + "[analisys]", "'analisys' is not a setting; did you mean 'analysis'?"),
        ('[structure]\nName = "x"', "'Name' in [structure] is not a setting; did you mean 'name'?"),
        (HEAD + "[storage]\nxyz = 1", "the keys are folder, raw_ring_mb"),
        (HEAD + 'window = "10min"', "'window' in [structure] is not a setting; it belongs under [analysis]."),
        (HEAD + SENSOR + '[[sensors]]\nname = "b"', "'driver' in [[sensors]] number 2 is missing."),
        (HEAD + '[[sensors]]\nname = "b"\ndirver = "x"', "'driver' in [[sensors]] number 1 is missing."),
        (HEAD + '[sensors]\nname = "a"', "each begin with [[sensors]]"),
        (HEAD + SENSOR + SENSOR, "Two [[sensors]] are named 'a'"),
        (HEAD + "[analysis]\nwindow = 600", "'window' in [analysis]: '600' is not a duration"),
        (HEAD + "[analysis]\nwindow = 10min", "line 4"),
        (HEAD + "[analysis]\nwindow = “10min”", "straight quotation marks"),
        (HEAD + '[analysis]\nwindow = "0.001s"', "'window' must be between"),
        (HEAD + '[analysis]\nevery = "1min"', "[analysis]: 'every' must be at least as long as 'window'."),
        (
            HEAD + "[analysis]\nband_hz = [1, -2]",
            "item 2 of 'band_hz' in [analysis] must be greater than 0, not -2.",
        ),
        (HEAD + "[storage]\nreserve_mb = 1,5", "decimals with a point"),
        (HEAD + '[storage]\nfolder = "C:\\Users\\x"', "single quotation marks"),
        (HEAD + 'timezone = "Zurich"', "Unknown time zone 'Zurich'"),
        (HEAD + 'id = "fleet"', "fleet's own database"),
        (HEAD + 'id = "A b"', "small letters"),
        (HEAD + '[alarms]\nexclude = ["2024-13-01.."]', "'2024-13-01' is not a date"),
        (HEAD + '[server]\nurl = "example.org"', "https://host"),
        ("format_version = 2\nnew = 1\n" + HEAD, "upgrade Spanpulse"),
        (HEAD + 'id =\xa0"a"', "no-break"),
        (HEAD + '[[modes]]\nname = "state"\nfrequency_hz = 1', "own columns"),
        ("", "[structure] is missing."),
    ],
)
def test_a_mistake_gets_one_message_that_names_it(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)) as refusal:
        load(tmp_path, text)
    assert str(refusal.value).startswith(str(tmp_path / "site.toml"))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "line",
    [
        'url = "http://x"\npassword = 7654321',
        'url = "http://u:7654321@x"',
        'url = "http://x"\npasword = "7654321"',
    ],
)
def test_a_message_never_shows_a_password(tmp_path, line):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, f"{HEAD}[server]\n{line}")
    assert "7654321" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_text_gives_the_same_site(tmp_path, encoding):
    clean = load(tmp_path, HEAD + SENSOR)
    assert load(tmp_path, (HEAD + SENSOR).replace("\n", "\r\n"), encoding) == clean


def test_the_id_does_not_depend_on_how_the_name_was_typed(tmp_path):
    ids = {load(tmp_path, unicodedata.normalize(form, HEAD)).id for form in ("NFC", "NFD")}
    ids.add(load(tmp_path, HEAD.replace("'", "’").replace("t d", "t\xa0d")).id)
    assert len(ids) == 1
    assert re.fullmatch("s_pont_de_l_ile_[0-9a-f]{6}", ids.pop())


def test_files_are_relative_to_the_site_file(tmp_path):
    (tmp_path / "secret").write_text("pässword\n")
    site = load(tmp_path, HEAD + '[server]\nurl = "https://x/"\npassword_file = "secret"')
    assert Connection.of_gateway(site) == Connection("https://x", site.id, "pässword")
    assert site.data_folder == tmp_path / "data"


def test_a_missing_certificate_is_named_at_once(tmp_path):
    site = load(tmp_path, HEAD + '[server]\nurl = "https://x/"\nca_file = "ca.pem"')
    with pytest.raises(InputError, match=r"ca\.pem"):
        Connection.of_gateway(site)


@pytest.mark.parametrize("simulated", [False, True])
def test_every_setting_that_the_template_offers_is_valid(tmp_path, simulated):
    name = 'Pont "d\'Arc", 1; DROP\n\\ {x} 橋 🌉'
    text = re.sub(r"(?m)^# ", "", site_file_text(name, simulated=simulated))
    assert load(tmp_path, text).structure.name == name
    assert {"server", "modes", "alarms", "storage", "training"} <= tomllib.loads(text).keys()


def test_works_are_dated_in_the_sites_zone(tmp_path):
    periods = '["2030-06-03T06:00..2030-06-03T18:00", "2030-12-01..2030-12-01", "2031-01-01T00:00Z.."]'
    text = f'[structure]\nname = "x"\ntimezone = "America/New_York"\n[alarms]\nexclude = {periods}'
    (tmp_path / "site.toml").write_text(text)
    assert list(map(str, load_site(tmp_path).alarms.excluded)) == [
        "2030-06-03T10:00:00Z..2030-06-03T22:00:00Z",
        "2030-12-01T05:00:00Z..2030-12-02T04:59:59.999999Z",
        "2031-01-01T00:00:00Z..",
    ]
