"""Writes a table for a two-column paper, in 9 points and never scaled.

A table takes one column if it fits, and else both. One that is still too large is cut into parts.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import product

from disq.exhibits.exhibit import Best, Cell, Exhibit, Label, typeset

COLUMN, PAGE = 215, 447  # points: ACL's 7.7 cm and 16 cm, less what bold digits may add
_SIZE, _GAP, _MOST_LINES, _HEADING_LETTERS = 9, 8, 48, 14
# In the order to try them: the room, whether intervals go under their values, and letters a line.
_LAYOUTS = (
    (COLUMN, False, 32),
    (COLUMN, True, 32),
    (PAGE, False, 40),
    (PAGE, True, 40),
    (PAGE, True, 22),
)
# In ems, at least those of Computer Modern, which is wider than Times. Others take 0.58 or 0.8.
_WIDTHS = {".,:;'![]il": 0.29, " -fj": 0.35, "()rstI": 0.41, "0123456789acegoz": 0.52}
_WIDTHS |= {"mw%&#@+=<>−±×æœ": 0.86, "MWÆŒ—…": 1.2}
_SOURCES = {"Protocol": "{} protocol", "Senses": "senses {}"}
_ESCAPES = {character: "\\" + character for character in "&%#_{}"} | {
    "$": r"$\$$",  # the text symbol may come as a bitmap, which publishers refuse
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
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
}


def to_latex(exhibit: Exhibit) -> str:
    table = exhibit.upright()
    is_text = [
        all(isinstance(c, str | None) for c in column) for column in zip(*table.rows, strict=True)
    ]
    is_text = is_text or [True] * len(table.columns)
    for room, stacked, letters in _LAYOUTS:
        heading = [_wrapped(name, _HEADING_LETTERS) for name in table.columns]
        body = [[_lines(cell, stacked, letters) for cell in row] for row in table.rows]
        widths = [_GAP + max(map(_width, column)) for column in zip(heading, *body, strict=True)]
        if sum(widths) - _GAP <= room:
            break
    step = max(1, _MOST_LINES // max((len(cell) for row in body for cell in row), default=1))
    parts = product(_column_groups(widths, is_text), range(0, len(body) or 1, step))
    kind, lines = "table" if room == COLUMN else "table*", _comments(exhibit)
    for number, (columns, start) in enumerate(parts):
        sides = {index: "l" if is_text[index] else "r" for index in columns}
        rows = zip(table.rows[start : start + step], body[start:], strict=False)
        caption = f"{exhibit.title}, continued." if number else _caption(exhibit)
        lines += [
            rf"\begin{{{kind}}}[tp]",
            rf"\centering\fontsize{{{_SIZE}}}{{11}}\selectfont\tabcolsep={_GAP // 2}pt",
            rf"\begin{{tabular}}{{@{{}}{''.join(sides.values())}@{{}}}}",
            r"\toprule",
            " & ".join(_cell(heading[i], side, "b") for i, side in sides.items()) + r" \\",
            r"\midrule",
            *(
                " & ".join(_cell(own[i], side, "t", row[i]) for i, side in sides.items()) + r" \\"
                for row, own in rows
            ),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{latex_text(caption)}}}",
            rf"\label{{tab:{_key(exhibit)}{f'-{number + 1}' if number else ''}}}",
            rf"\end{{{kind}}}",
        ]
    return "\n".join(lines) + "\n"


def figure_latex(exhibit: Exhibit) -> str:
    """Place an exhibit's figure, which is in the file disq-SLUG.pdf, at the size it was drawn."""
    key = _key(exhibit)
    caption = (
        rf"{latex_text(exhibit.title)}. Table~\ref{{tab:{key}}} has the numbers and 95\% intervals."
    )
    lines = [r"\begin{figure}[tp]", r"\centering", rf"\includegraphics{{{key}.pdf}}"]
    lines += [rf"\caption{{{caption}}}", rf"\label{{fig:{key}}}", r"\end{figure}"]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    """Escape text for pdfLaTeX."""
    unjoined = re.split("(?<=-)(?=-)", printable(text))  # or two hyphens would become a dash
    return "{}".join("".join(_ESCAPES.get(c, c) for c in piece) for piece in unjoined)


def printable(text: str) -> str:
    """Put text on one line. A character that pdfLaTeX cannot print becomes its code point."""

    def shown(character: str) -> str:
        base = unicodedata.normalize("NFD", character)[0]
        latin = (base.isascii() and ord(character) < 0x180) or character in "ßæÆøØłŁıœŒ"
        # The ogonek needs a font encoding that the document may not load.
        is_known = latin and character.isprintable() and character not in "ąĄęĘįĮųŲ"
        return character if is_known or character in _ESCAPES else f"(U+{ord(character):04X})"

    return "".join(map(shown, " ".join(unicodedata.normalize("NFC", text).split())))


def _lines(cell: Cell, stacked: bool, letters: int) -> list[str]:
    if isinstance(cell, str):
        return _wrapped(cell, letters)
    return typeset(cell).split(" ", 1) if stacked else [typeset(cell)]


def _wrapped(text: str, letters: int) -> list[str]:
    """Break text between its words, or between the parts of a name."""
    lines = [""]
    for word in re.split(r"(?<=[ /_-])|(?<=\.)(?=[A-Z])|(?=\(U\+)", printable(text)):
        for piece in re.findall(f".{{1,{letters}}} ?", word):
            if len((lines[-1] + piece).rstrip()) > letters:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _width(lines: Sequence[str]) -> float:
    def ems(character: str) -> float:
        usual = 0.8 if character.isupper() else 0.58
        return next((width for own, width in _WIDTHS.items() if character in own), usual)

    return _SIZE * max(sum(map(ems, line)) for line in lines)


def _column_groups(widths: Sequence[float], is_text: Sequence[bool]) -> Iterator[list[int]]:
    """Divide the columns among parts that fit the page. Each repeats those that name a row."""
    named = max((index + 1 for index in range(len(widths))[:2] if is_text[index]), default=1)
    group = list(range(named))
    for index in range(named, len(widths)):
        if len(group) > named and sum(widths[i] for i in (*group, index)) - _GAP > PAGE:
            yield group
            group = group[:named]
        group.append(index)
    yield group


def _cell(lines: Sequence[str], side: str, anchor: str, value: Cell = None) -> str:
    text = r"\\".join(map(latex_text, lines))
    if isinstance(value, Best):
        text = re.sub(r"^[\d.]+", r"\\textbf{\g<0>}", text)
    if len(lines) == 1:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _caption(exhibit: Exhibit) -> str:
    source = {key: value for key, value in exhibit.source.items() if key != "Run"}
    about = "; ".join(_SOURCES.get(key, "{}").format(value) for key, value in source.items())
    title = exhibit.title if exhibit.title.endswith("?") else f"{exhibit.title}."
    return " ".join([title, f"For {about}." if about else "", exhibit.note])


def _comments(exhibit: Exhibit) -> list[str]:
    """Name the runs where an author finds them, and a reader does not."""
    labels = [cell for row in exhibit.rows for cell in row if isinstance(cell, Label)]
    runs = {f"{c.name}: run {c.facts['Run']}": 0 for c in labels if c.facts.get("Run")}
    own = [f"Run {exhibit.source['Run']}"] if "Run" in exhibit.source else []
    return [
        r"% Needs \usepackage{booktabs,graphicx}",
        *(f"% {latex_text(s)}" for s in (*own, *runs)),
    ]


def _key(exhibit: Exhibit) -> str:
    about = exhibit.source.get("Run") or exhibit.source.get("Bank", "").partition(" (")[0]
    return "-".join(re.findall("[a-z0-9]+", f"disq {exhibit.slug} {about}".lower()))
