"""The few kinds of chart that exhibits use. Series differ by marker or dash as well as colour."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from disq.exhibits.exhibit import COLUMN_INCHES, Drawing, Theme
from disq.exhibits.fonts import is_east_asian
from disq.stats.bootstrap import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKERS = "osD^v"
_DASHES = ("-", "--", ":", "-.")


def bars(counts: Mapping[str, float], axis: str) -> Drawing:
    def draw(figure: "Figure", theme: Theme) -> None:
        names = _row_names(figure, counts, 60)
        figure.set_figheight(0.9 + max(0.26, _height_of(names)) * len(counts))
        axes = figure.subplots()
        drawn = axes.barh(range(len(counts)), list(counts.values()), 0.7, color=theme.series[0])
        axes.bar_label(drawn, fmt="{:,.10g}", padding=3, color=theme.muted)
        axes.set_yticks(range(len(counts)), names)
        axes.set(xlabel=axis, ylim=(len(counts) - 0.4, -0.6))
        axes.margins(x=0.1)
        axes.locator_params(axis="x", integer=True)

    return draw


def intervals(
    labels: Sequence[str],
    series: Mapping[str, Sequence[Estimate | None]],
    axis: str,
    lines: Mapping[str, float] | None = None,
    limits: tuple[float, float] | None = (0, 1),
) -> Drawing:
    """A row for each label, with a dot and its interval for each series, and reference lines."""

    def draw(figure: "Figure", theme: Theme) -> None:
        # Divide a row's height among the series that have a value in it.
        present = [[name for name in series if series[name][row]] for row in range(len(labels))]
        shown, entries = _row_names(figure, labels, 44), [*series, *(lines or {})]
        height = max(_height_of(shown), 0.14 + 0.13 * max(map(len, [[""], *present])))
        across = len(entries) if len(entries) < 5 else 3
        if _is_narrow(figure):
            across = 1 if max(map(len, entries)) > 20 or len(entries) == 1 else 2
        figure.set_figheight(0.75 + 0.2 * math.ceil(len(entries) / across) + len(labels) * height)
        axes = figure.subplots()
        styles = zip(series.items(), cycle(theme.series), cycle(_MARKERS))
        for (name, estimates), colour, marker in styles:
            points = [
                (row + 0.7 * ((names.index(name) + 0.5) / len(names) - 0.5), value)
                for row, (names, value) in enumerate(zip(present, estimates, strict=True))
                if value
            ]
            for y, point in points:
                if point.low is not None and point.high is not None:
                    axes.hlines(y, point.low, point.high, color=colour, linewidth=1.6)
            xs, ys = [point.value for _, point in points], [y for y, _ in points]
            axes.plot(xs, ys, marker, color=colour, markersize=5, label=name, clip_on=False)
        for (name, value), dash in zip((lines or {}).items(), cycle(_DASHES[1:])):
            axes.axvline(value, color=theme.muted, linestyle=dash, linewidth=1.1, label=name)
        axes.set_yticks(range(len(labels)), shown)
        axes.set(xlabel=axis, ylim=(len(labels) - 0.5, -0.5), xlim=limits)
        axes.grid(axis="x")
        handles, entries = axes.get_legend_handles_labels()
        legend = [_fit(entry, 40) for entry in entries]
        figure.legend(handles, legend, loc="outside upper center", ncols=across, columnspacing=1)

    return draw


def heat_map(
    rows: Sequence[str], columns: Sequence[str], values: Sequence[Sequence[float | None]]
) -> Drawing:
    """Draw a heat map of shares from 0 to 1, with each value printed in its cell."""

    def draw(figure: "Figure", theme: Theme) -> None:
        from matplotlib.colors import LinearSegmentedColormap

        longest = min(40, max(map(len, columns)))
        # A paper gives it both columns.
        width = max(6.1, 2 + 0.3 * len(columns)) if _is_narrow(figure) else 3 + 0.42 * len(columns)
        figure.set_size_inches(
            max(width, figure.get_figwidth()), 0.6 + longest * 0.05 + 0.36 * len(rows)
        )
        axes = figure.subplots()
        grid = np.array(values, float)
        colours = LinearSegmentedColormap.from_list("share", [theme.paper, theme.series[0]])
        axes.pcolormesh(grid, cmap=colours, vmin=0, vmax=1, edgecolors=theme.grid, linewidth=0.5)
        for (row, column), value in np.ndenumerate(grid):
            text = "–" if math.isnan(value) else f"{value:.2f}"
            colour = theme.paper if value > 0.62 else theme.ink
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8)
        names = [_fit(column, 40) for column in columns]
        ticks = np.arange(len(columns)) + 0.5
        axes.set_xticks(ticks, names, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(np.arange(len(rows)) + 0.5, [_fit(row, 36) for row in rows])
        axes.invert_yaxis()
        axes.tick_params(length=0, labelcolor=theme.ink)

    return draw


def radars(spokes: Sequence[str], panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Drawing:
    """Draw a radar chart for each panel, with a polygon for each of its series. Narrow only."""

    def draw(figure: "Figure", theme: Theme) -> None:
        across = min(2, len(panels))
        down = math.ceil(len(panels) / across)
        angles = np.linspace(0, 2 * np.pi, len(spokes) + 1)
        names = dict.fromkeys(name for series in panels.values() for name in series)
        figure.set_figheight(0.2 + 0.2 * len(names) + 1.55 * down)
        # Shift the dashes each time the colours repeat, so that 16 series all differ.
        dashes = (_DASHES[(n + n // len(theme.series)) % len(_DASHES)] for n in range(len(names)))
        styles = dict(zip(names, zip(cycle(theme.series), dashes), strict=False))
        handles = {}
        for index, (title, series) in enumerate(panels.items(), start=1):
            axes = figure.add_subplot(down, across, index, polar=True, theta_offset=np.pi / 2)
            for name, values in series.items():
                colour, dash = styles[name]
                closed = [*values, values[0]]
                (handles[name],) = axes.plot(angles, closed, dash, color=colour, marker=".")
                axes.fill(angles, closed, color=colour, alpha=0.12)
            axes.set_xticks(angles[:-1], spokes)
            axes.set_yticks([0.25, 0.5, 0.75, 1], [""] * 4)
            axes.set_ylim(0, 1)
            axes.tick_params(pad=-3)
            axes.set_title(_fit(title, 20))
        figure.legend(handles.values(), map(_fit, handles), loc="outside lower center")

    return draw


def _is_narrow(figure: "Figure") -> bool:
    return figure.get_figwidth() <= COLUMN_INCHES


def _row_names(figure: "Figure", labels: Iterable[str], width: int) -> list[str]:
    if _is_narrow(figure):  # a relation's name may then break after its class
        return [_fit(re.sub(r"\.(?=[A-Z][a-z])", ". ", label), 20) for label in labels]
    return [_fit(label, width) for label in labels]


def _height_of(names: Sequence[str]) -> float:
    """Give the inches that the tallest name needs."""
    return 0.2 + 0.14 * max((name.count("\n") for name in names), default=0)


def _fit(label: str, width: int = 30) -> str:
    wide = sum(map(is_east_asian, label))  # such a character takes the room of two
    width = max(2, width * len(label) // (len(label) + wide)) if wide else width
    return textwrap.fill(label, width, max_lines=3, placeholder="…")
