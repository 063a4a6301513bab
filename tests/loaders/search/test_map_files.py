import pytest

import sightbench as sb
from sightbench.readers.images import read_map_values


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n0.5,2\n3,0\n",
        "\ufeff0;1;\r\n0,5;2;\r\n\r\n3;0;\r\n",
        ",0,1\n0,0.5,2\n1,3,0\n",
        'My map\n0.0e+00\t1.0e+00\n"0.5"\t2\n3\t0',
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "map.csv").write_bytes(text.encode())
    assert read_map_values(tmp_path / "map.csv").tolist() == [[0.5, 2], [3, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "column numbers"), ("0.5,2\n3,0", "column numbers"), ("0,1\n1,2\n3", "2 numbers a line")],
)
def test_a_map_without_its_header_or_with_a_short_line_is_refused(tmp_path, text, message):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(sb.SightbenchError, match=message):
        read_map_values(tmp_path / "map.csv")
