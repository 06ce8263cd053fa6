import json

import pytest

from support.commands import run

TABLE = "Export\nDatum;Punkt;Wert [mrad];Temp [°F]\n" + "".join(
    f"{day}.03.2024 10:0{n};{name};{n},{day};50\n" for day in range(11, 25) for n, name in enumerate("AB")
)


def inspect(*arguments, status=0):
    return json.loads(run("spanpulse", "inspect", *arguments, "--json", status=status).stdout)


def options_and_values(found):
    return {guess["option"]: guess["value"] for guess in found["guesses"]}


def test_a_table_shows_its_channels_and_each_guess(tmp_path):
    (path := tmp_path / "a.csv").write_text(TABLE, encoding="utf-8")
    found = inspect(path, "--role", "B=ignored", "--timezone", "Europe/Zurich")
    assert (found["kind"], found["rows"], found["start"]) == ("table", 14, "2024-03-11T09:00:00Z")
    channels = {channel["name"]: channel for channel in found["channels"]}
    assert [channels["B"][key] for key in ("quantity", "unit", "role", "guessed", "first")] == [
        *("tilt", "mrad", "ignored"),
        *(["quantity"], 1.11),
    ]
    expected = {"--separator": ";", "--header-row": "2", "--decimal": ",", "--key-column": "'Punkt'"}
    assert options_and_values(found).items() >= (expected | {"--time-format": "day first"}).items()
    text = run("spanpulse", "inspect", path).stdout
    assert "tilt ?" in text and "--key-column" in text and "The usual step is 1 d" in text


def test_a_record_shows_its_rate_and_what_is_left_out(tmp_path):
    rows = "".join(f"{n / 2},{n * 7 % 5},12.{n % 3}\n" for n in range(100))
    (path := tmp_path / "a.csv").write_text("time,z,battery\n" + rows)
    found = inspect(path, "--time-format", "ms", "--unit", "z=g")
    assert (found["kind"], found["rate_hz"]) == ("record", pytest.approx(2000))
    assert [(one["name"], one["quantity"]) for one in found["channels"]] == [("z", "acceleration")]
    assert "Left out 'battery'" in found["notes"][0]


def test_a_refusal_comes_with_the_guesses_that_led_to_it(tmp_path):
    (path := tmp_path / "a.csv").write_text("time|x\n03/04/2024|1\n05/04/2024|2\n")
    found = inspect(path, status=2)
    assert "--day-first or --month-first" in found["refusal"]
    assert options_and_values(found)["--separator"] == "|"
