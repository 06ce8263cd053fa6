import pytest

from spanpulse import InputError
from spanpulse.campaign import read_plan
from spanpulse.campaign.plan import Placement

SETUPS = """
[[setups]]
files = ["a.npy"]
channels = [{ name = "ch1", node = "1", direction = "z" }, { name = "ch2", node = 2, direction = "x" }]
[[setups]]
files = "b*.npy"
channels = [
  { name = "ch1", node = "1", direction = [0, 0, -2] },
  { name = "ch2", node = "3", direction = "y" },
]
"""
TABLE = "nodes = { 1 = [0, 0, 0], 2 = [1.5, 0, 0], 3 = [3, 0, 2] }\nlines = [[1, 2, 3]]\n"
FILES = 'nodes = "nodes.csv"\nlines = "lines.csv"\n'


def plan(folder, text, nodes="", lines=""):
    for name, content in {
        "a.npy": "",
        "b1.npy": "",
        "b2.npy": "",
        "nodes.csv": nodes,
        "lines.csv": lines,
    }.items():
        (folder / name).write_text(content)
    (folder / "campaign.toml").write_text(text)
    return read_plan(folder / "campaign.toml")


@pytest.mark.parametrize(
    ("head", "nodes", "lines"),
    [
        (TABLE, "", ""),
        (
            'nodes = [[1, 0, 0, 0], ["2", 1.5], {node = 3, x = 3, z = 2}]\nlines = [[1, 2], ["2", "3"]]',
            "",
            "",
        ),
        (FILES, "node,x,y,z\n1,0,0,0\n2,1.5,0,0\n3,3,0,2\n", "1,2\n2,3\n"),
        (FILES, "1,0,0,0\n2,1.5,0,0\n3,3,0,2\n", "from,to\n1,2\n2,3\n"),
        (FILES, "Point;Z [m];X [m]\r\n01;0;0\r\n02;0;1,5\r\n03;2;3\r\n", "1;2;3\r\n"),
    ],
)
def test_a_geometry_is_the_same_however_it_is_written(tmp_path, head, nodes, lines):
    geometry = plan(tmp_path, head + SETUPS, nodes, lines).geometry
    assert geometry.nodes == {"1": (0, 0, 0), "2": (1.5, 0, 0), "3": (3, 0, 2)}
    assert geometry.lines == (("1", "2"), ("2", "3"))


@pytest.mark.parametrize(
    "lines",
    [
        "A,B\nB,C\n",
        "start,end\nA,B\nB,C\n",
        "A,B,C\n",
        "from,to,note\nA,B,deck\nB,C,\n",
        "line,from,to\n1,A,B\n2,B,C\n",
    ],
)
@pytest.mark.parametrize("header", ["node,x,y,z\n", ""])
def test_nodes_may_have_names_and_files_need_no_header(tmp_path, header, lines):
    setups = SETUPS.replace('"1"', '"A"').replace("node = 2", 'node = "B"').replace('"3"', '"C"')
    geometry = plan(tmp_path, FILES + setups, header + "A,0,0,0\nB,1,0,0\nC,2,0,0\n", lines).geometry
    assert (list(geometry.nodes), geometry.lines) == (["A", "B", "C"], (("A", "B"), ("B", "C")))


def test_a_reference_may_face_the_other_way(tmp_path):
    setups = plan(tmp_path, TABLE + SETUPS).setups
    assert Placement.of(setups).entries == (((0, 1), (1, 1)), ((0, -1), (2, 1)))
    assert [file.name for file in setups[1].files] == ["b1.npy", "b2.npy"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0, 0, -2]", "[0, 1, 0]", "Set-up 2 shares no reference with Set-up 1"),
        ('node = "3"', 'node = "33"', "Set-up 2: channel 'ch2' is on node '33'"),
        ("a.npy", "gone.npy", "Set-up 1: there is no file .*gone.npy"),
        ("b*.npy", "a.npy", "Set-up 1 and Set-up 2 both read a.npy"),
        ("[[1, 2, 3]]", "[[1, 9]]", "a line runs to node '9'"),
        ("[[1, 2, 3]]", '"gone.csv"', "gone.csv"),
        ("[1.5, 0, 0]", '["far", 0, 0]', "node '2' needs"),
        ('direction = "x"', 'direction = "up"', "not 'up'"),
        ("[0, 0, -2]", "[0, 0, 0]", "points nowhere"),
        (', direction = "x"', "", "'direction' .* is missing"),
        ('name = "ch2", node = 2', 'name = "ch1", node = 2', "'ch1' is listed twice"),
    ],
)
def test_a_faulty_campaign_gets_one_message_that_names_the_fault(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause) as raised:
        plan(tmp_path, (TABLE + SETUPS).replace(old, new))
    assert "\n" not in str(raised.value)
