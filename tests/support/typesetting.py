"""Compiles LaTeX in a two-column article with ACL's geometry."""

import re
import shutil
import subprocess
import zlib

import pytest

PAPER = r"""\documentclass[11pt,twocolumn,a4paper]{article}
\usepackage[margin=2.5cm,columnsep=0.6cm]{geometry}\usepackage{booktabs,graphicx}
\begin{document}\input{results}\end{document}"""


def assert_fits(folder):
    """results.tex gives no overfull box, and no text under 8 points, in its figures either."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs LaTeX: install texlive-latex-recommended")
    (folder / "paper.tex").write_text(PAPER)
    options = {"cwd": folder, "capture_output": True, "text": True, "errors": "replace"}
    result = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], **options)
    assert result.returncode == 0, result.stdout
    assert not re.findall("Overfull.*|Float too large.*", result.stdout)
    streams = re.findall(
        rb"stream\n(x.*?)endstream", (folder / "paper.pdf").read_bytes(), re.DOTALL
    )
    drawn = b"".join(zlib.decompressobj().decompress(stream) for stream in streams)
    assert min(map(float, re.findall(rb"/F\w+\s([\d.]+)\sTf", drawn))) >= 8
    assert not re.search(
        r"resizebox|scalebox|includegraphics\[", (folder / "results.tex").read_text()
    )
