"""Reads the numbers back from an exhibit's figure, by the labels that a reader sees."""

import numpy as np
from matplotlib.figure import Figure

from disq.exhibits.exhibit import LIGHT


def dots(exhibit):
    """{series: {row label: (value, low, high)}}."""
    [axes] = _drawn(exhibit).axes
    labels = _texts(axes.get_yticklabels())
    whiskers = {
        y: (low, high) for each in axes.collections for (low, y), (high, _) in each.get_segments()
    }
    return {
        line.get_label(): {
            labels[round(y)]: (x, *whiskers.get(y, (None, None))) for x, y in line.get_xydata()
        }
        for line in axes.lines
        if line.get_marker() != "None"
    }


def reference_lines(exhibit):
    [axes] = _drawn(exhibit).axes
    lines = (line for line in axes.lines if line.get_marker() == "None")
    return {line.get_label(): line.get_xdata()[0] for line in lines}


def heat_map(exhibit):
    """The column labels, and each row's label and values. Checks the number printed in a cell."""
    [axes] = _drawn(exhibit).axes
    values = np.ma.masked_invalid(axes.collections[0].get_array()).tolist()
    printed = {tuple(map(int, text.get_position())): text.get_text() for text in axes.texts}
    assert printed == {
        (x, y): "–" if value is None else f"{value:.2f}"
        for y, row in enumerate(values)
        for x, value in enumerate(row)
    }
    rows = zip(_texts(axes.get_yticklabels()), values, strict=True)
    return _texts(axes.get_xticklabels()), [[label, *row] for label, row in rows]


def radars(exhibit):
    """{panel title: {series: {spoke: value}}}."""
    figure = _drawn(exhibit)
    [legend] = figure.legends
    colours = (handle.get_color() for handle in legend.legend_handles)
    series = dict(zip(colours, _texts(legend.get_texts()), strict=True))
    panels = {}
    for axes in figure.axes:
        spokes = dict(zip(axes.get_xticks(), _texts(axes.get_xticklabels()), strict=True))
        panels[axes.get_title()] = {
            series[line.get_color()]: {spokes[angle]: r for angle, r in line.get_xydata()[:-1]}
            for line in axes.lines
        }
    return panels


def bars(exhibit):
    [axes] = _drawn(exhibit).axes
    lengths = (bar.get_width() for bar in axes.patches)
    return dict(zip(_texts(axes.get_yticklabels()), lengths, strict=True))


def _drawn(exhibit):
    figure = Figure()
    exhibit.draw(figure, LIGHT)
    return figure


def _texts(labels):
    return [label.get_text().replace("\n", " ") for label in labels]
