"""What an exhibit holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from disq.stats.bootstrap import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = str | int | float | Estimate | None
COLUMN_INCHES = 3.02  # just within the 7.7 cm of a two-column paper


class Best(Estimate):
    """A score that is clearly above all others of its column. It is printed in bold."""


class Label(str):
    """A name with a footnote mark. A CSV file has the bare name, and `facts` as more columns."""

    name: str
    facts: Mapping[str, Cell]

    def __new__(cls, name: str, mark: str = "", facts: Mapping[str, Cell] | None = None) -> "Label":
        label = super().__new__(cls, f"{name} {mark}" if mark else name)
        label.name, label.facts = name, facts or {}
        return label


@dataclass(frozen=True)
class Theme:
    ink: str
    muted: str
    grid: str
    paper: str
    series: tuple[str, ...]  # the accent first


LIGHT = Theme(
    "#1b1f2a", "#5b6475", "#dfe3ea", "#ffffff", ("#3d4fc7", "#c2570c", "#0f7b6c", "#a3358f")
)
DARK = Theme(
    "#e8eaf0", "#a3abbb", "#333a49", "#1a1e27", ("#9aa7ff", "#f5a362", "#5fd0bd", "#e591d6")
)

Drawing = Callable[["Figure", Theme], None]


@dataclass(frozen=True)
class Exhibit:
    slug: str  # its name in URLs and downloads
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""  # shown below the table, and in its LaTeX caption
    draw: Drawing | None = None
    # What it is about, such as its model and bank. A download has no page to say so.
    source: Mapping[str, str] = field(default_factory=dict)
    turns: bool = False  # whether it reads as well with its rows as columns

    def upright(self) -> "Exhibit":
        """Give the table as it is printed: taller than wide, if it can be turned."""
        if not self.turns or len(self.rows) >= len(self.columns):
            return self
        (_, *columns), *rows = zip(self.columns, *self.rows, strict=True)
        return replace(self, columns=["", *columns], rows=rows, turns=False)

    @property
    def file_name(self) -> str:
        run = f"run {self.source['Run']}" if "Run" in self.source else ""
        asked = self.source.get("Asked with", "").removeprefix("plain phrases")
        parts = (run, self.title, asked, self.source.get("Model"), self.source.get("Bank"))
        return " ".join(filter(None, parts))


def typeset(cell: Cell) -> str:
    """Give a cell's text with real minus signs."""
    return cell if isinstance(cell, str) else cell_text(cell).replace("-", "−")


def cell_text(cell: Cell) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, Estimate):
        interval = "" if cell.low is None else f" [{cell_text(cell.low)}, {cell_text(cell.high)}]"
        return cell_text(cell.value) + interval
    if isinstance(cell, float):
        return f"{cell:z.3f}"
    return f"{cell:,}" if isinstance(cell, int) else cell
