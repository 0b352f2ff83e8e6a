import csv
import html
import io
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from catgan.errors import CatGANError
from catgan.evaluation.formats import Table, render
from catgan.metrics.intervals import Estimate

NAMES = ["a|b *c* _d_ <i>[e](f) `g` &amp;", r"[50%] & $x^2_{#} \end ~ λ", "=1+1", "nll_gen"]
TABLE = Table(
    "Mine", ["=system", "bleu"], [[n, Estimate(-0.25, -0.35, -0.15)] for n in NAMES], "T = 1."
)


def test_markdown_shows_each_name_as_typed():
    page = MarkdownIt().enable("table").render(render([TABLE], "Markdown"))
    cells = list(map(html.unescape, re.findall(r"<td>(.*?)</td>", page)))
    assert cells[::2] == NAMES
    assert set(cells[1::2]) == {"-0.250 ± 0.100"}


def test_csv_has_numbers_and_no_formula():
    header, *rows = csv.reader(io.StringIO(render([TABLE], "csv")), quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["'=system", "bleu", "bleu low", "bleu high"]
    assert rows[2] == ["'=1+1", -0.25, -0.35, -0.15]


def test_latex_escapes_every_special_character():
    lines = render([TABLE], "latex").splitlines()
    assert (
        r"{}[50\%] \& \$x{\textasciicircum}2\_\{\#\} {\textbackslash}end {\textasciitilde} "
        r"\ensuremath{\lambda} & \ensuremath{-}0.250 \ensuremath{\pm} 0.100 \\"
    ) in lines
    assert r"\caption{Mine. T = 1.}" in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs pdflatex.")
@pytest.mark.parametrize("file", ["tables", "paper"])
def test_latex_compiles_alone_and_in_a_paper_and_fits_the_page(tmp_path, file):
    header = ["[a]", *["Accuracy ↑", "Perplexity ↓"] * 6]
    rows = [["*b", *[Estimate(1, 0, 2)] * 12]] * 2
    wide = Table("ρ × α", header, rows, bold=[(0, 1)], rules=[1])
    names = ["Wałęsa «Þór» „ą“", *["Жук 中文 🙂"] * (file == "tables")]
    foreign = Table(names[-1], ["Name"], [[name] for name in names])
    (tmp_path / "tables.tex").write_text(render([TABLE, wide, foreign], "latex"))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\input{tables}\typeout{The paper goes on.}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", file]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log
    assert ("The paper goes on." in log) == (file == "paper")


def test_an_unknown_format_is_refused():
    with pytest.raises(CatGANError, match="markdown, csv, latex"):
        render([TABLE], "word")
