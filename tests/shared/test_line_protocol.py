from hypothesis import given
from hypothesis import strategies as st
from influxdb_client import Point

from spanpulse.influx import line
from spanpulse.influx.text import encode_value

TEXTS = st.text(st.sampled_from('ab ,="\\\n%µ#'), max_size=6).map(encode_value)
NAMES = TEXTS.filter(bool)
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | TEXTS


@given(st.dictionaries(NAMES, TEXTS, max_size=3), st.dictionaries(NAMES, VALUES, max_size=5))
def test_a_line_is_what_the_makers_client_writes(tags, fields):
    fields |= {"version": 2}
    point = Point.from_dict({"measurement": "observation", "tags": tags, "fields": fields, "time": 17})
    assert line("observation", tags, fields, 17) == point.to_line_protocol()
