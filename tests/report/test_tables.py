"""Every table of a result, as a frame, CSV, Markdown and LaTeX."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc
from tests.report.pages import SAMPLES

AWKWARD = [
    r"AC\DC & 100% $5 #1 a_b {c} ~ ^",
    "[first] <b>|</b> *star* `tick`",
    '*second "quoted" a--b',
    "Björk\nand Mø",
    r"\end{tabular}\input{x}",
]


@pytest.fixture(scope="module")
def audit():
    return oc.read_results(SAMPLES / "audit-v1.json")


@pytest.fixture(scope="module")
def awkward():
    counts = {f"i{at}": 50 - 10 * at for at in range(len(AWKWARD))}
    return oc.tail(counts, items=pd.DataFrame({"item": list(counts), "name": AWKWARD}))


def test_records_at_any_depth_are_tables_with_numbers_in_their_own_columns(audit):
    assert {"k_range", "neighborhoods", "trade_offs", "networks"} <= set(audit.tables)
    assert audit.to_polars("k_range")["k"].to_list() == [each.k for each in audit.k_range]
    assert audit.to_pandas("trade_offs")[["recommender", "evenness"]].values.tolist() == [
        [each.name, setting.evenness] for each in audit.recommenders for setting in each.trade_offs
    ]
    groups = audit.to_pandas("user_groups")
    assert groups["own_tail"][0] == audit.recommenders[0].user_groups[0].own.tail
    lorenz = audit.to_pandas("lorenz_points").query(
        f"recommender == {audit.recommenders[1].name!r}"
    )
    assert tuple(lorenz["slot_shares"]) == audit.recommenders[1].lorenz.slot_shares


def test_a_table_with_no_rows_has_its_columns(audit):
    assert "moves" not in audit.tables
    assert {"metric", "before", "after"} <= set(audit.to_pandas("moves").columns)


def test_a_wrong_table_or_column_is_refused_with_the_right_ones(audit, tmp_path):
    with pytest.raises(oc.InputError, match=r'no "k-range" table. It has: .*k_range'):
        audit.to_pandas("k-range")
    with pytest.raises(oc.InputError, match=r"one of name, precision.*not 'Precision'"):
        audit.write(tmp_path / "a.tex", columns=["Precision"])
    with pytest.raises(oc.InputError, match=r"\.md or \.tex. For a page"):
        audit.write(tmp_path / "a.html")
    assert list(tmp_path.iterdir()) == []


def test_markdown_keeps_names_as_text(awkward, tmp_path):
    awkward.write(tmp_path / "a.md", "most_popular", columns=["name", "count", "share"])
    assert (tmp_path / "a.md").read_text(encoding="utf-8").splitlines()[:6] == [
        "| name | count | share |",
        "| :--- | ---: | ---: |",
        r"| AC\\DC &amp; 100% \$5 #1 a_b {c} \~ ^ | 50 | 0.3333 |",
        r"| \[first\] &lt;b>\|&lt;/b> \*star\* \`tick\` | 40 | 0.2667 |",
        r'| \*second "quoted" a--b | 30 | 0.2000 |',
        "| Björk and Mø | 20 | 0.1333 |",
    ]


def test_latex_keeps_names_as_text(awkward, tmp_path):
    awkward.write(tmp_path / "a.tex", "most_popular", columns=["name", "share"])
    lines = (tmp_path / "a.tex").read_text(encoding="utf-8").splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[4] == (
        r"AC\textbackslash{}DC \& 100\% \$5 \#1 a\_b \{c\} \textasciitilde{} \textasciicircum{}"
        r" & 0.3333 \\"
    )


@pytest.mark.slow
def test_latex_compiles_with_no_package(awkward, audit, tmp_path):
    program = shutil.which("pdflatex") or pytest.skip("needs pdflatex on the PATH")
    awkward.write(tmp_path / "a.tex", "most_popular", columns=["name", "share"])
    audit.write(tmp_path / "b.tex", "pairs")
    document = r"\documentclass{article}\begin{document}\input{a}\par\input{b}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    command = [program, "-halt-on-error", "-no-shell-escape", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"", timeout=120)
    assert run.returncode == 0, run.stdout


def test_a_command_writes_its_main_table_as_markdown_or_latex(cli):
    Path("counts.csv").write_text("item,count\na,6\nb,3\nc,1\n")
    for name, opening in ("t.md", "| n50 |"), ("t.TEX", r"\begin{tabular}"):
        cli("tail", "counts.csv", "-o", name)
        assert Path(name).read_text().startswith(opening)
        assert "0.5000" in Path(name).read_text()
