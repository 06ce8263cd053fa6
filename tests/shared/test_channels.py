import numpy as np
import pytest

from spanpulse.channels import Channel, Quantity, Role
from spanpulse.errors import InputError
from spanpulse.guessing import guess_channel
from spanpulse.settings.channels import ChannelSettings
from spanpulse.table import Table
from spanpulse.units import convert, same_unit

AIR = 10 + 8 * np.sin(np.arange(200) / 9)
TIME = np.arange(200.0)


@pytest.mark.parametrize(
    ("name", "unit", "quantity"),
    [
        ("f1", "", "frequency"),
        ("Eigenfrequenz1", "", "frequency"),
        ("bending_1", "Hz", "frequency"),
        ("bending_1", "", "unknown"),
        ("f1_std", "", "derived"),
        ("P2", "mrad", "tilt"),
        ("pier_tilt", "mm/m", "tilt"),
        ("T1", "°", "tilt"),
        ("SG4", "µε", "strain"),
        ("strain_VW", "Hz", "strain"),
        ("bearing", "mm", "displacement"),
        ("Rissbreite", "mm", "crack"),
        ("crack_temp", "", "temperature"),
        ("temp_corrected_crack", "mm", "crack"),
        ("template", "", "unknown"),
        ("AirT", "degF", "temperature"),
        ("Toe well", "ft", "pore_pressure"),
        ("level", "m", "water_level"),
        ("Rain_Tot", "mm", "rain"),
        ("WindDir", "deg", "housekeeping"),
        ("Batt_Volt_Min", "V", "housekeeping"),
        ("batten_strain", "", "strain"),
        ("anchor load cell", "kN", "force"),
        ("drain_flow", "l/min", "unknown"),
        ("Temp", "deg", "temperature"),
        ("Pile load", "kN", "force"),
        ("Solar panel V", "", "housekeeping"),
    ],
)
def test_a_quantity_is_guessed_from_name_and_unit(name, unit, quantity):
    channel = guess_channel(name, unit)
    assert channel.quantity == quantity
    assert "quantity" in channel.guessed


@pytest.mark.parametrize(
    ("columns", "drivers", "targets"),
    [
        ({"f1": AIR, "f1_std": AIR, "f1_shape_a": AIR, "Deck temp": AIR}, ["Deck temp"], ["f1"]),
        ({"BattV": AIR, "RSSI": AIR, "strain": AIR}, [], ["strain"]),
        ({"f1": AIR, "T1": AIR, "T2": AIR + 2}, ["T1", "T2"], ["f1"]),
        ({"f1": AIR, "T1": AIR + 2, "air_temp": AIR}, ["T1", "air_temp"], ["f1"]),
        ({"T1": AIR * 1e-5, "T2": AIR * -1e-5}, [], ["T1", "T2"]),
        (
            {"T1": AIR * 30, "T2": -AIR, "Temp1": AIR, "Hydrometer": AIR},
            ["Temp1", "Hydrometer"],
            ["T1", "T2"],
        ),
        (
            {"wind_speed": AIR, "drain_flow": AIR, "pore_pressure": AIR},
            ["wind_speed"],
            ["drain_flow", "pore_pressure"],
        ),
        ({"Water level": AIR, "temp": AIR}, ["temp"], ["Water level"]),
    ],
)
def test_columns_get_their_roles(columns, drivers, targets):
    table = Table(TIME, columns)
    assert (table.named(Role.DRIVER), table.named(Role.TARGET)) == (drivers, targets)


@pytest.mark.parametrize(
    ("unit", "values"), [("°F", AIR * 1.8 + 32), ("K", AIR + 273.15), ("", AIR + 273.15)]
)
def test_temperatures_are_celsius_inside(unit, values):
    table = Table(TIME, {"temp": values}, units={"temp": unit}).rows(slice(None))
    assert table.units == {"temp": "°C"}
    assert table.column("temp") == pytest.approx(AIR)
    assert table.source_column("temp") == pytest.approx(values)


def test_a_statement_undoes_a_wrong_guess():
    table = Table(TIME, {"temp_gauge": AIR + 280, "x": AIR * 1.8 + 32})
    statements = [
        ChannelSettings(name="temp_gauge", quantity="strain", unit="µm/m", label="Rib 2"),
        ChannelSettings(name="x", unit="°F"),
    ]
    table = table.described(statements).described(statements)
    assert table.column("temp_gauge") == pytest.approx(AIR + 280)
    assert table.column("x") == pytest.approx(AIR)
    assert (table.named(Role.TARGET), table.thermometers()) == (["temp_gauge"], ["x"])
    assert table.channels["temp_gauge"].title == "temp_gauge (Rib 2)"


@pytest.mark.parametrize(
    ("quantity", "unit", "least"),
    [
        (Quantity.FREQUENCY, "Hz", 0.02),
        (Quantity.TILT, "°", 0.02),
        (Quantity.TILT, "mrad", 0.349),
        (Quantity.TILT, "mm/m", 0.349),
        (Quantity.STRAIN, "microstrain", 20),
        (Quantity.DISPLACEMENT, "m", 0.001),
        (Quantity.CRACK, "in", 0.00394),
        (Quantity.CRACK, "digits", None),
        (Quantity.UNKNOWN, "mm", None),
    ],
)
def test_the_least_change_is_in_the_channels_unit(quantity, unit, least):
    assert Channel("a", quantity, unit).default_least_change(4.0) == (
        least and pytest.approx(least, rel=2e-3)
    )


def test_units_are_known_by_their_meaning():
    assert same_unit("µrad", "urad") and same_unit("m/s²", "m/sec^2") and not same_unit("mm", "m")
    assert convert(2.0, "g", "cm/s2") == pytest.approx(1961.33)
    with pytest.raises(ValueError, match="cannot be converted"):
        convert(1.0, "mm", "°")


def test_an_unknown_column_is_an_error():
    with pytest.raises(InputError, match="did you mean 'f1_residual'"):
        Table(TIME, {"f1_residual": AIR}).column("f1_resdual")


@pytest.mark.parametrize(
    ("name", "measures"),
    [
        ("crack_mm", "crack in mm"),
        ("Tilt (deg.)", "tilt in deg"),
        ("bearing_mm", "displacement in mm"),
        ("AirTempF", "temperature in °F"),
        ("Temp_degF_Avg", "temperature in °F"),
        ("deck_strain", "strain, unit unknown"),
        ("crack_in", "crack, unit unknown"),
        ("disp_rad", "displacement, unit unknown"),
        ("pier_F", "unknown quantity"),
    ],
)
def test_a_unit_may_end_the_name(name, measures):
    assert guess_channel(name).measures == measures


def test_lettered_thermometers_and_differences_in_kelvin_are_not_converted():
    assert Table(TIME, {"temp_F": 32 + 1.8 * AIR})["temp_F"] == pytest.approx(AIR)
    assert Table(TIME, {"temp_E": AIR, "temp_F": AIR})["temp_F"] == pytest.approx(AIR)
    assert Table(TIME, {"gradient": AIR}, units={"gradient": "K"})["gradient"] == pytest.approx(AIR)
