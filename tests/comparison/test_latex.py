import re

import numpy as np
import pandas as pd
import pytest

from hetens.comparison import make_report

AUC = pd.DataFrame(
    {"tree": [0.70, 0.80, 0.60], "forest": [0.80, 0.90, 0.71], "bayes": [0.75, 0.70, 0.50]},
    index=["mobile", "fixed", "bank"],
)


def tidy(**metrics):
    tables = [
        table.rename_axis("dataset")
        .reset_index()
        .melt("dataset", var_name="model", value_name="score")
        .assign(metric=metric)
        for metric, table in metrics.items()
    ]
    return pd.concat(tables)


def rows(latex):
    """Return the cells of each row below a table's header."""
    lines = latex.split("\\midrule\n", 1)[1].splitlines()
    return [re.split(r" & ", line.removesuffix(r" \\")) for line in lines if line.endswith(r"\\")]


def test_ranks_worked_on_paper():
    # The ranks are 1, 1, 1 for the forest, 3, 2, 2 for the tree and 2, 3, 3 for naive Bayes.
    assert [row[:2] for row in rows(make_report(AUC).to_latex("ranks"))] == [
        [r"\textbf{forest}", r"\textbf{1.00}"],
        ["tree", "2.33"],
        ["bayes", "2.67"],
    ]
    # Friedman's statistic is 3 * (1 + 49/9 + 64/9) - 36 = 14/3, and its p-value exp(-7/3).
    assert rows(make_report(AUC).to_latex("friedman")) == [["score", "4.67", "0.097"]]


def test_each_metric_has_its_own_winner_and_digits():
    scores = tidy(auc=AUC, cost=1000 * AUC, profit=-100 * AUC.assign(tree=0.1))
    report = make_report(scores, lower_is_better=["cost"])
    table = pd.DataFrame(rows(report.to_latex("mean_scores"))).set_index(0)
    # The average ranks over the three metrics are 2.33, 1.67 and 2.00.
    assert table[[1, 4, 7]].T.to_dict("list") == {
        "forest": [r"\textbf{0.8033}", "803.3", "$-$80.33"],
        r"\textbf{tree}": ["0.7000", "700.0", r"\textbf{$-$10.00}"],
        "bayes": ["0.6500", r"\textbf{650.0}", "$-$65.00"],
    }
    assert rows(report.to_latex("mean_scores", digits=1))[0][1] == "0.7"


def test_tied_winners_are_all_bold():
    latex = make_report(AUC.assign(twin=AUC["forest"])).to_latex("ranks")
    assert re.findall(r"\\textbf{(.*?)}", latex) == ["forest", "1.50", "twin", "1.50"]


def test_a_tiny_p_value_is_not_printed_as_zero():
    scores = {"good": np.linspace(0.8, 0.9, 30), "bad": np.linspace(0.6, 0.7, 30)}
    assert rows(make_report(scores).to_latex("ranks"))[1] == ["bad", "2.00", "$<$0.001"]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("R&D_50%", r"R\&D\_50\%"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("$x^2$ #1", r"\$x\textasciicircum{}2\$ \#1"),
        ("[a]*~", r"{[}a{]}{*}\textasciitilde{}"),
        ("<a|b>", r"\textless{}a\textbar{}b\textgreater{}"),
        ("a--b\n\nc", "a-{}-b c"),
    ],
)
def test_names_are_escaped_wherever_they_stand(name, escaped):
    def latex(name):
        auc = AUC.rename(columns={"forest": name})
        report = make_report(
            tidy(**{name: auc, "other": auc}),
            families={name: [name, "tree"], "other": ["bayes"]},
            sectors={name: ["mobile", "fixed"], "other": ["bank"]},
        )
        # The notes quote a name as Python does.
        return re.sub(r"\\par\\smallskip.*", "", report.to_latex())

    assert latex(name) == latex("PLAIN").replace("PLAIN", escaped)


def test_every_row_has_as_many_cells_as_its_table_has_columns():
    families = {"trees": ["tree", "forest"], "other": ["bayes"]}
    sectors = {"telecom": ["mobile", "fixed"], "banking": ["bank"]}
    report = make_report(tidy(auc=AUC, pvalue=AUC), families=families, sectors=sectors)
    tables = re.findall(r"begin{tabular}{(\w+)}(.*?)end{tabular}", report.to_latex(), re.DOTALL)
    assert len(tables) == 7
    for alignment, body in tables:
        for line in re.findall(r"^.*\\\\$", body, re.MULTILINE):
            spanned = sum(int(n) - 1 for n in re.findall(r"multicolumn{(\d+)}", line))
            assert line.count("&") + 1 + spanned == len(alignment)
    assert [row[:2] for row in rows(report.to_latex("ranks"))] == [
        ["trees", r"\textbf{forest}"],
        ["", "tree"],
        ["other", "bayes"],
    ]
    assert rows(report.to_latex("family_ranks"))[0][::3] == [r"\textbf{trees}", r"\textbf{1.67}"]


def test_a_model_that_was_dropped_is_named_below_the_table():
    with pytest.warns(UserWarning, match="my_svm"):
        report = make_report(AUC.assign(my_svm=[0.9, np.nan, 0.9]))
    assert r"my\_svm" in report.to_latex("ranks").split(r"\end{tabular}")[1]


def test_one_model_has_an_interval_and_no_winner():
    # The standard deviation is 0.1, and t is 4.3027, so the interval is 0.7 +- 0.2484.
    assert rows(make_report(AUC[["tree"]]).to_latex()) == [["tree", "0.7000", "0.4516", "0.9484"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": "family_ranks"}, "one of .*'ranks'.*not 'family_ranks'"),
        ({"table": "out.tex"}, "returns the text"),
        ({"digits": -1}, "digits"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_report(AUC).to_latex(**arguments)
