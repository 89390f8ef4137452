from xml.etree import ElementTree

import pytest

from disq.exhibits import Exhibit, charts, to_csv, to_figure, to_latex
from disq.exhibits.latex import figure_latex
from disq.stats.bootstrap import Estimate
from tests.support.typesetting import assert_fits

NAME = "[x] *_$\\input{/no/file}$ & 5% <b>é日本\n\n=1"
TABLE = Exhibit(
    "t",
    NAME,
    ["Model", "Score"],
    [[NAME, Estimate(0.12345, 0.1, 0.2)], ["=cmd", None], ["[b]", Estimate(-0.0001)]],
    "† and ‡",
    charts.intervals([NAME], {"DiSQ": [Estimate(0.1, 0.0, 0.2)]}, "Score", {"Chance": 0.125}),
)


def test_csv_is_unrounded_with_the_interval_in_its_own_columns():
    text = to_csv(TABLE)
    assert "Model,Score,Score low,Score high" in text
    assert ",0.12345,0.1,0.2" in text
    assert "\n=cmd" not in text


def test_names_stay_text_in_figures():
    for dark, paper in ((False, b"#ffffff"), (True, b"#1a1e27")):
        svg = to_figure(TABLE, "svg", dark)
        assert not [node for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("}b")]
        assert paper in svg


@pytest.mark.slow
def test_tables_of_any_size_fit_a_two_column_paper_and_lose_no_number(tmp_path):
    latex = to_latex(TABLE) + figure_latex(TABLE)
    (tmp_path / "disq-t.pdf").write_bytes(to_figure(TABLE, "pdf"))
    for height, width, name in (
        (3, 1, "m"),
        (60, 2, "a-b " * 9),
        (4, 15, "W" * 90),
        (2, 3, "中" * 20),
    ):
        numbers = [[-(1 + row * width + n) / 1000 for n in range(width)] for row in range(height)]
        rows = [[name, *(Estimate(each, -1.0, 1.0) for each in own)] for own in numbers]
        own = to_latex(Exhibit("s", "T", ["Model", *[name[:30]] * width], rows))
        assert all(own.count(f"$-${-each:.3f}") == 1 for row in numbers for each in row)
        latex += own
    (tmp_path / "results.tex").write_text(latex)
    assert_fits(tmp_path)
