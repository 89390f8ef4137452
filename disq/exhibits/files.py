"""Export exhibits as CSV, LaTeX, SVG and PDF."""

import io
import threading
import unicodedata
import warnings
from typing import Any

from disq.exhibits.exhibit import DARK, LIGHT, Cell, Exhibit, Label, Theme, cell_text
from disq.exhibits.fonts import font_families, has_glyphs, is_east_asian
from disq.stats.bootstrap import Estimate

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's closing \\, LaTeX would take these for that command's options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "±": r"$\pm$",
    "×": r"$\times$",
}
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


def _caption(exhibit: Exhibit) -> str:
    labels = [cell for row in exhibit.rows for cell in row if isinstance(cell, Label)]
    runs = dict.fromkeys(f"{c.name}, {c.facts['Run']}" for c in labels if c.facts.get("Run"))
    source = {**exhibit.source} | ({"Runs": "; ".join(runs)} if runs else {})
    named = (f"{key}: {value}." for key, value in source.items())
    title = exhibit.title if exhibit.title.endswith("?") else f"{exhibit.title}."
    return " ".join([title, *named, exhibit.note]).strip()


def to_latex(exhibit: Exhibit) -> str:
    def line(cells: Any) -> str:
        return " & ".join(latex_text(cell_text(cell)) for cell in cells) + r" \\"

    alignment = "".join(
        "l" if all(isinstance(row[index], str) for row in exhibit.rows) else "r"
        for index in range(len(exhibit.columns))
    )
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(exhibit.columns),
        r"\midrule",
        *map(line, exhibit.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{latex_text(_caption(exhibit))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    """Escape text for pdfLaTeX. A character that it cannot print becomes its code point."""

    def escape(character: str) -> str:
        if character in _LATEX:
            return _LATEX[character]
        base = unicodedata.normalize("NFD", character)[0]
        latin = (base.isascii() and ord(character) < 0x180) or character in "ßæÆøØłŁıœŒ"
        # The ogonek needs a font encoding that the document may not load.
        if latin and character.isprintable() and character not in "ąĄęĘįĮųŲ":
            return character
        return f"(U+{ord(character):04X})"

    return "".join(map(escape, " ".join(unicodedata.normalize("NFC", text).split())))


def to_figure(exhibit: Exhibit, file_format: str, dark: bool = False) -> bytes:
    with _drawing:  # a page requests its figures concurrently, and concurrent imports can fail
        import matplotlib
        from matplotlib.figure import Figure
        from matplotlib.text import Text

        families = font_families()

    assert exhibit.draw is not None
    theme = DARK if dark else LIGHT
    file = io.BytesIO()
    with _drawing, matplotlib.rc_context(_style(theme, families)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(7.5, 4), layout="constrained")
        exhibit.draw(figure, theme)
        labels = "".join(text.get_text() for text in figure.findobj(Text))
        if not has_glyphs(labels, families):
            matplotlib.rcParams["svg.fonttype"] = "none"  # leave the text to the browser's fonts
        if is_east_asian(labels):
            # The CJK font has PostScript outlines, which are not valid in a Type 42 font.
            matplotlib.rcParams["pdf.fonttype"] = 3
        figure.savefig(file, format=file_format, bbox_inches="tight", pad_inches=0.06)
    return file.getvalue()


def _style(theme: Theme, families: list[str]) -> dict[Any, Any]:
    return {
        "text.parse_math": False,  # do not read "$" in a name as mathematics
        "font.family": families,
        "font.size": 9.5,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "figure.facecolor": theme.paper,
        "axes.facecolor": theme.paper,
        "text.color": theme.ink,
        "axes.labelcolor": theme.muted,
        "axes.edgecolor": theme.grid,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "grid.color": theme.grid,
        "xtick.color": theme.grid,
        "ytick.color": theme.grid,
        "xtick.labelcolor": theme.muted,
        "ytick.labelcolor": theme.ink,
        "legend.frameon": False,
    }
