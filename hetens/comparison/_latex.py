"""Write a report's tables as LaTeX, for the booktabs and graphicx packages."""

import re
from collections.abc import Collection, Hashable, Iterable
from itertools import groupby

import numpy as np
import pandas as pd

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, these would be read as options of the previous row's end.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_HEADINGS: dict[Hashable, str] = {
    "pvalue": "$p$",
    "p_equivalent": "P(equivalent)",
    "p_worse": "P(worse)",
    "statistic": r"$\chi^2$",
}
_PROBABILITIES = ("pvalue", "p_equivalent", "p_worse")
_SIGNIFICANT_DIGITS = 4
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def escape(name: object) -> str:
    """Return LaTeX that prints ``name`` as it is spelt, on one line."""
    text = " ".join(str(name).split()).translate(_ESCAPES)
    return re.sub(r"-(?=-)", "-{}", text)  # two hyphens would print as a dash


def as_latex(
    name: str,
    table: pd.DataFrame,
    caption: str,
    winners: dict[Hashable, Collection[Hashable]],
    notes: list[str],
    digits: int | None,
) -> str:
    """Return the report's table ``name`` as a float, with each column's ``winners`` in bold."""
    columns = []
    for column, values in table.items():
        cells = _cells(name, table, column, digits)
        is_winner = values.index.isin(winners.get(column, ()))
        columns.append([_bold(c, won) for c, won in zip(cells, is_winner, strict=True)])
    # With several metrics, the overall winner is the one with the best average rank.
    overall = list(winners.values())[-1] if winners else ()
    rows, group = [], None
    for label, *cells in zip(table.index, *columns, strict=True):
        names = [escape(part) for part in (label if table.index.nlevels > 1 else [label])]
        names[-1] = _bold(names[-1], label in overall)
        if table.index.nlevels > 1:
            if group is not None and label[0] != group:
                rows.append(r"\midrule")
            names[0], group = "" if label[0] == group else names[0], label[0]
        rows.append(_row([*names, *cells]))
    alignment = "l" * table.index.nlevels + ("l" if name == "best" else "r") * table.shape[1]
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        _SHRINK_TO_FIT,
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_header(name, table),
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\par\smallskip{{\footnotesize {escape(' '.join(notes))}\par}}"] if notes else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _header(name: str, table: pd.DataFrame) -> list[str]:
    corner, labels = [""] * table.index.nlevels, table.columns.get_level_values(-1)
    is_ours = table.columns.nlevels > 1 or name == "friedman"
    last = _row([*corner, *(_HEADINGS.get(x, x) if is_ours else escape(x) for x in labels)])
    if table.columns.nlevels == 1:
        return [last]
    spans, rules, end = [], [], len(corner)
    for metric, columns in groupby(table.columns.get_level_values(0)):
        width = len(list(columns))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(metric)}}}")
        rules.append(rf"\cmidrule(lr){{{end + 1}-{end + width}}}")
        end += width
    return [_row([*corner, *spans]), " ".join(rules), last]


def _cells(name: str, table: pd.DataFrame, column: Hashable, digits: int | None) -> list[str]:
    values = table[column]
    if name == "best":
        return [escape(value) for value in values]
    metric, kind = column if isinstance(column, tuple) else (None, column)
    if name in ("ranks", "mean_scores", "friedman") and kind in _PROBABILITIES:
        return ["$<$0.001" if value < 0.001 else _number(value, 3) for value in values]
    if name != "mean_scores":
        digits = 2
    elif digits is None:
        largest = np.abs(table[metric, "score"]).max()
        exponent = int(np.floor(np.log10(largest))) if 0 < largest < np.inf else 0
        digits = max(_SIGNIFICANT_DIGITS - 1 - exponent, 0)
    return [_number(value, digits) for value in values]


def _number(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", "$-$") if np.isfinite(value) else "--"


def _bold(text: str, is_bold: bool) -> str:
    return rf"\textbf{{{text}}}" if is_bold else text


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
