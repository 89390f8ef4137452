"""An exhibit is a table with its figure, for a page or as SVG, PDF, CSV and LaTeX."""

from disq.exhibits.exhibit import Cell, Exhibit, Label, Theme, cell_text
from disq.exhibits.files import to_csv, to_figure
from disq.exhibits.latex import latex_text, to_latex
