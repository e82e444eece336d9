import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from swarmclust.experiments.latex import latex_table


def runs_of(scores, dataset="wine"):
    table = pd.DataFrame(scores).rename_axis("seed").reset_index()
    return table.melt("seed", var_name="method", value_name="error").assign(dataset=dataset)


STEPS = np.arange(1.0, 9)  # Mean 4.5, standard deviation √6.
RUNS = runs_of({"slow": 2 * STEPS, "fast": STEPS, "twin": STEPS[::-1] + 0.1})


def cells(table, row):
    (line,) = [line for line in table.splitlines() if line.startswith(row)]
    return line.removesuffix(r" \\").split(" & ")[1:]


def test_the_best_is_bold_and_the_clearly_worse_are_marked():
    table = latex_table(RUNS, "error", decimals=1, against="fast")
    assert cells(table, "win/tie/loss") == ["0/0/1", "control", "0/1/0"]
    assert cells(table, "{dataset}") == ["{slow}", "{fast}", "{twin}"]
    assert cells(table, "{wine}") == [
        r"$9.0 \pm 4.9^{\dagger}$",
        r"$\mathbf{4.5} \pm \mathbf{2.4}$",
        r"$4.6 \pm 2.4$",
    ]


def test_without_a_control_nothing_is_tested():
    assert "^" not in latex_table(RUNS, "error")


def test_baselines_stand_behind_a_rule():
    table = latex_table(RUNS, "error", apart=["slow", "absent"])
    assert cells(table, "{dataset}") == ["{fast}", "{twin}", "{slow}"]
    assert "{tabular}{lcc|c}" in table


def test_higher_can_be_better_and_the_reference_can_be_named():
    table = latex_table(RUNS, "error", decimals=0, lower_is_better=False, against="fast")
    assert cells(table, "{wine}")[0] == r"$\mathbf{9} \pm \mathbf{5}^{\ast}$"


def test_single_runs_have_no_deviation_and_ties_are_all_bold():
    runs = pd.concat([runs_of({"a": [0.3], "b": [0.1 + 0.2]}), runs_of({"a": [2], "b": [1]}, "z")])
    table = latex_table(runs, "error", decimals=1)
    assert cells(table, "{wine}") == [r"$\mathbf{0.3}$"] * 2
    assert cells(table, "mean rank") == ["$1.75$", "$1.25$"]


NAMES = ["a_b & 50% #1", r"\input{x}$^~", "[x]<y>|z", "Berkovič α\n\nβ", "*"]
AWKWARD = pd.concat(runs_of(dict.fromkeys(NAMES, STEPS), name) for name in NAMES)


def test_names_stay_text():
    table = latex_table(AWKWARD, "error")
    assert cells(table, "{dataset}")[0] == r"{a\_b \& 50\% \#1}"
    assert r"\input" not in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_it_without_packages(tmp_path):
    body = (
        latex_table(AWKWARD, "error")
        + "\n"
        + latex_table(RUNS, "error", against="twin", apart=["twin"])
    )
    text = f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(text, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (pd.concat([RUNS, RUNS]), {}, "duplicate entries"),
        (RUNS[1:], {}, r"\['slow'\] have missing"),
        (RUNS, {"against": "random"}, "Unknown control"),
    ],
)
def test_bad_input_is_named(runs, options, message):
    with pytest.raises(ValueError, match=message):
        latex_table(runs, "error", **options)
