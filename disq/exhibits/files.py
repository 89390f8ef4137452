"""Export exhibits as CSV, SVG and PDF."""

import io
import threading
import warnings
from typing import Any

from disq.exhibits.exhibit import COLUMN_INCHES, DARK, LIGHT, Cell, Exhibit, Label, Theme
from disq.exhibits.fonts import font_families, has_glyphs, is_east_asian
from disq.stats.bootstrap import Estimate

_PAGE_INCHES = 8.5  # of height, with room for a caption
_drawing = threading.Lock()  # matplotlib's settings are shared by all threads


def to_csv(exhibit: Exhibit) -> str:
    """Write the table as CSV, unrounded, with interval bounds in columns of their own."""
    from disq.tables import csv_lines

    columns: list[str] = []
    rows: list[dict[str, Cell]] = [{} for _ in exhibit.rows]
    for index, heading in enumerate(exhibit.columns):
        name, cells = str(_bare(heading)), [_bare(row[index]) for row in exhibit.rows]
        names = [name]
        if any(isinstance(cell, Estimate) for cell in cells):
            names += [f"{name} low", f"{name} high"]
        columns += names
        for row, cell in zip(rows, cells, strict=True):
            values = cell if isinstance(cell, Estimate) else (cell, None, None)
            row.update(zip(names, values, strict=False))
    for row, shown in zip(rows, exhibit.rows, strict=True):
        facts = {k: v for cell in shown if isinstance(cell, Label) for k, v in cell.facts.items()}
        row |= {key: value for key, value in (facts | {**exhibit.source}).items() if key not in row}
    columns = list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    return "".join(csv_lines(columns, [dict.fromkeys(columns) | row for row in rows]))


def _bare(cell: Cell) -> Cell:
    return cell.name if isinstance(cell, Label) else cell


def to_figure(
    exhibit: Exhibit, file_format: str, dark: bool = False, narrow: bool = False
) -> bytes:
    """Draw the figure. A PDF is for a paper, so it is `narrow`: a column wide, in 8.5 points."""
    with _drawing:  # a page requests its figures concurrently, and concurrent imports can fail
        import matplotlib
        from matplotlib.figure import Figure
        from matplotlib.text import Text

        families = font_families()

    assert exhibit.draw is not None
    theme = DARK if dark else LIGHT
    file, narrow = io.BytesIO(), narrow or file_format == "pdf"
    style = _style(theme, families, 8.5 if narrow else 9.5)
    with _drawing, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(COLUMN_INCHES if narrow else 7.5, 4), layout="constrained")
        exhibit.draw(figure, theme)
        labels = "".join(text.get_text() for text in figure.findobj(Text))
        if not has_glyphs(labels, families):
            matplotlib.rcParams["svg.fonttype"] = "none"  # leave the text to the browser's fonts
        if is_east_asian(labels):
            # The CJK font has PostScript outlines, which are not valid in a Type 42 font.
            matplotlib.rcParams["pdf.fonttype"] = 3
        if file_format == "pdf":
            figure.set_figheight(min(figure.get_figheight(), _PAGE_INCHES))
        # Cropping would change the width of a figure that was drawn to fit.
        crop = None if figure.get_figwidth() == COLUMN_INCHES else "tight"
        figure.savefig(file, format=file_format, bbox_inches=crop, pad_inches=0.06)
    return file.getvalue()


def _style(theme: Theme, families: list[str], points: float) -> dict[Any, Any]:
    return {
        "text.parse_math": False,  # do not read "$" in a name as mathematics
        "font.family": families,
        "font.size": points,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "figure.facecolor": theme.paper,
        "axes.facecolor": theme.paper,
        "text.color": theme.ink,
        "axes.labelcolor": theme.muted,
        "axes.edgecolor": theme.grid,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titlesize": "medium",
        "grid.color": theme.grid,
        "xtick.color": theme.grid,
        "ytick.color": theme.grid,
        "xtick.labelcolor": theme.muted,
        "ytick.labelcolor": theme.ink,
        "legend.frameon": False,
    }
