"""All the statistics of a comparison, laid out as Tables 6 to 9 of Bogaert and Delaere (2023)."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from hetens._utils.grouping import Grouping, read_groups
from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import draw_seed
from hetens._utils.text import as_html, as_text
from hetens._utils.types import Seed
from hetens.comparison._friedman import against_control, friedman
from hetens.comparison._latex import as_latex
from hetens.comparison._multiple_tests import adjust_pvalues
from hetens.comparison._ranks import by_family, by_sector, kendall
from hetens.comparison._score_table import (
    Scores,
    ScoreTable,
    as_tidy,
    choose,
    close_gaps,
    prefit_notes,
    read_tables,
)
from hetens.comparison._two_models import (
    RopeResult,
    bayesian_t_test,
    corrected_error,
    needs_own_rope,
    signed_rank,
    t_test,
    tested_fraction,
)

_TITLES = {
    "ranks": "Average ranks, and adjusted p-values against the best",
    "family_ranks": "Average ranks of the families",
    "friedman": "Friedman's test",
    "mean_scores": "Mean scores, and probabilities of being equivalent to the best, or worse",
    "best": "Best-ranked models",
    "sector_agreement": "Kendall's tau between sectors",
    "metric_agreement": "Kendall's tau between metrics",
}


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonReport:
    """The tables of :func:`make_report`. It prints them all, and shows them in a notebook.

    Attributes
    ----------
    ranks : DataFrame
        For each model and metric, the average ``rank`` and the adjusted ``pvalue`` against the
        best; then the average over metrics (the paper's Table 6).
    family_ranks : DataFrame or None
        Families by metrics. None without ``families``.
    friedman : DataFrame or None
        Each metric's ``statistic`` and ``pvalue``. None for one data set.
    mean_scores : DataFrame
        For each model and metric, the mean ``score``, and the probabilities ``p_equivalent`` and
        ``p_worse`` against the best-ranked model (Table 9). For a single model, the interval from
        ``low`` to ``high`` takes their place.
    best : DataFrame
        The best-ranked model for each metric, in all and by sector (Table 8). Ties are all named.
    sector_agreement : DataFrame or None
        Kendall's tau between sectors, for each metric (Table 7). None without ``sectors``.
    metric_agreement : DataFrame or None
        Kendall's tau between metrics. None for one metric.
    notes : list of str
        Which tests were used, and what was left out.

    Examples
    --------
    >>> from hetens.comparison import make_report
    >>> make_report({"a": [0.9, 0.8], "b": [0.7, 0.6]}).ranks["score", "rank"].to_dict()
    {'a': 1.0, 'b': 2.0}
    """

    ranks: pd.DataFrame
    family_ranks: pd.DataFrame | None
    friedman: pd.DataFrame | None
    mean_scores: pd.DataFrame
    best: pd.DataFrame
    sector_agreement: pd.DataFrame | None
    metric_agreement: pd.DataFrame | None
    notes: list[str]

    def __repr__(self) -> str:
        return as_text(self.notes, self._tables())

    def _repr_html_(self) -> str:
        return as_html(self.notes, self._tables())

    def to_latex(self, table: str | None = None, *, digits: int | None = None) -> str:
        r"""Return the tables as LaTeX, with the winners in bold and all names escaped.

        A metric's winner is the model with the best average rank. The document needs
        ``\usepackage{booktabs, graphicx}``. The notes stand below the first table.

        Parameters
        ----------
        table : str, default=None
            The name of one table, such as ``"ranks"`` or ``"mean_scores"``. None gives them all.
        digits : int, default=None
            The decimals of the mean scores. None gives each metric four significant digits.
            Ranks have two decimals, and probabilities three.

        Returns
        -------
        str

        Examples
        --------
        >>> from hetens.comparison import make_report
        >>> latex = make_report({"my_forest": [0.9, 0.8], "tree": [0.7, 0.6]}).to_latex("ranks")
        >>> print(latex.splitlines()[10])
        \textbf{my\_forest} & \textbf{1.00} & 1.000 \\
        """
        if digits is not None:
            check_count(digits, "digits", least=0)
        titles = self._titles()
        if table is not None and table not in titles:
            raise ValueError(
                f"table must be one of this report's tables, {list(titles)}, not {table!r}. "
                "to_latex returns the text, and writes no file."
            )
        blocks: list[str] = []
        for name in titles if table is None else [table]:
            winners, notes = self._winners(name), [] if blocks else self.notes
            caption = titles[name] + (". The best-ranked are in bold." if winners else ".")
            blocks.append(as_latex(name, getattr(self, name), caption, winners, notes, digits))
        return "\n".join(blocks)

    def _winners(self, name: str) -> dict[Hashable, Collection[Hashable]]:
        """Return the best-ranked rows by the column that marks them; the overall ones last."""
        if name == "family_ranks" and self.family_ranks is not None:
            ranks = dict(self.family_ranks.items())
        elif name in ("ranks", "mean_scores") and len(self.ranks) > 1:
            marked = "rank" if name == "ranks" else "score"
            by_metric = self.ranks.xs("rank", axis=1, level=1)
            ranks = {(metric, marked): values for metric, values in by_metric.items()}
        else:
            return {}
        return {key: list(r.index[np.isclose(r, r.min())]) for key, r in ranks.items()}

    def _titles(self) -> dict[str, str]:
        if len(self.ranks) == 1:
            return {"mean_scores": "Mean scores, with their intervals"}
        return {name: title for name, title in _TITLES.items() if getattr(self, name) is not None}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {title: getattr(self, name) for name, title in self._titles().items()}


def make_report(
    scores: Scores,
    *,
    families: Grouping | None = None,
    sectors: Grouping | None = None,
    method: str = "rom",
    alpha: float = 0.05,
    rope: float | Mapping[str, float] | None = None,
    lower_is_better: bool | Collection[str] = False,
    on_missing: str = "drop_models",
    random_state: Seed = 0,
) -> ComparisonReport:
    """Rank the models under every metric, and test each against the best.

    Several data sets get :func:`compare_with_best` and :func:`bayesian_signed_rank_test`. One
    gets :func:`correlated_t_test`, with Holm's correction over all pairs, and its Bayesian form.

    Parameters
    ----------
    scores, families, sectors
        See :func:`average_ranks`.
    method, alpha
        See :func:`compare_with_best`.
    rope : float or dict of str to float, default=None
        For all metrics or for some, in their own units. See :func:`bayesian_signed_rank_test`.
        A metric that can be negative gets no probabilities without it.
    lower_is_better : bool or list of str, default=False
        For all metrics, or the names of the losses.
    on_missing : {"raise", "drop_models", "drop_datasets"}, default="drop_models"
        What is dropped is dropped for every metric, with a warning and a note in the report.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    ComparisonReport

    Examples
    --------
    >>> from hetens.comparison import make_report
    >>> auc = {"forest": [0.84, 0.91, 0.77, 0.88], "tree": [0.80, 0.86, 0.74, 0.83]}
    >>> make_report(auc).best.loc["score", "all"]
    'forest'
    """
    check_number(alpha, "alpha", 0, 1, "()")
    tidy = as_tidy(scores)
    tidy["metric"] = tidy["metric"].replace("", "score")
    tables, notes = close_gaps(read_tables(tidy, lower_is_better), on_missing)
    notes += prefit_notes(tidy)
    datasets, models = tables[0].means.axes
    is_one = len(datasets) == 1
    fraction = tested_fraction(tidy[tidy["dataset"].isin(datasets)]) if is_one else 0
    if len(models) == 1:
        return _report_of_one(tables, fraction, notes, alpha)
    ropes = rope if isinstance(rope, Mapping) else {table.metric: rope for table in tables}
    for metric in ropes:
        choose(tidy, "metric", metric)

    if is_one:
        pvalues = partial(_test_on_folds, fraction=fraction)
        chances = partial(bayesian_t_test, fraction=fraction)
        notes.append(
            "1 data set: the correlated t-test with Holm's procedure over all pairs, and its "
            "Bayesian form."
        )
    else:
        pvalues = partial(_test_on_ranks, method=method, alpha=alpha)
        chances = partial(signed_rank, seed=draw_seed(random_state))
        notes.append(
            f"{len(datasets)} data sets: Friedman's test, {method.capitalize()}'s procedure at "
            f"{alpha:g}, and the Bayesian signed-rank test."
        )
    ranked, scored = {}, {}
    for table in tables:
        columns = {"rank": table.ranks.mean(), "pvalue": pvalues(table)}
        ranked[table.metric] = pd.DataFrame(columns, models)
        scored[table.metric], note = _rope_columns(table, ropes.get(table.metric), chances)
        notes.append(note)

    averages = pd.DataFrame({table.metric: table.ranks.mean() for table in tables})
    overall = averages.mean(axis=1)
    rank_table = pd.concat(ranked, axis=1)
    if len(tables) > 1:
        rank_table["average", "rank"] = overall
    family_ranks = None
    if families is not None:
        family_ranks = by_family(averages.assign(average=overall), families).sort_values("average")
    in_sectors = {table.metric: by_sector(table.ranks, sectors) for table in tables}
    agreement = {metric: kendall(table) for metric, table in in_sectors.items()}
    return ComparisonReport(
        ranks=_arrange(rank_table, overall, families),
        family_ranks=family_ranks,
        friedman=None if is_one else pd.DataFrame([friedman(t.ranks) for t in tables], [*ranked]),
        mean_scores=_arrange(pd.concat(scored, axis=1), overall, families),
        best=pd.DataFrame({name: table.apply(_leaders) for name, table in in_sectors.items()}).T,
        sector_agreement=None if sectors is None else pd.concat(agreement, names=["metric"]),
        metric_agreement=kendall(averages) if len(tables) > 1 else None,
        notes=notes,
    )


def _report_of_one(
    tables: list[ScoreTable], fraction: float, notes: list[str], alpha: float
) -> ComparisonReport:
    """With nothing to rank the model against, give each mean score an interval."""
    datasets, models = tables[0].means.axes
    scores = {}
    for table in tables:
        values = table.folds if len(datasets) == 1 else table.means
        error = corrected_error(values, fraction) if len(values) > 1 else np.nan
        half, mean = stats.t.ppf(1 - alpha / 2, len(values) - 1) * error, values.mean()
        columns = {"score": mean, "low": mean - half, "high": mean + half}
        scores[table.metric] = pd.DataFrame(columns)
    over = "folds, corrected for their overlap" if len(datasets) == 1 else "data sets"
    level = f"{100 * (1 - alpha):g}%"
    note = f"One model, so nothing is tested. Its {level} t-intervals are over the {over}."
    return ComparisonReport(
        ranks=pd.DataFrame(1.0, models, pd.MultiIndex.from_product([[*scores], ["rank"]])),
        family_ranks=None,
        friedman=None,
        mean_scores=pd.concat(scores, axis=1),
        best=pd.DataFrame({"all": str(models[0])}, [*scores]),
        sector_agreement=None,
        metric_agreement=None,
        notes=[*notes, note],
    )


def _test_on_ranks(table: ScoreTable, method: str, alpha: float) -> pd.Series:
    ranks = table.ranks
    tests = against_control(ranks.mean(), len(ranks), friedman(ranks).pvalue, None, method, alpha)
    return tests["adjusted_pvalue"]


def _test_on_folds(table: ScoreTable, fraction: float) -> pd.Series:
    # Any pair could have been the one with the best, so all of them count in the correction.
    best, pairs = table.ranks.mean().idxmin(), list(combinations(table.folds.columns, 2))
    raw = [t_test(table, pair, fraction).pvalue for pair in pairs]
    adjusted = zip(pairs, adjust_pvalues(raw, "holm"), strict=True)
    others = {b if a == best else a: p for (a, b), p in adjusted if best in (a, b)}
    return pd.Series(others | {best: 1.0})


def _rope_columns(
    table: ScoreTable, rope: float | None, test: Callable[..., RopeResult]
) -> tuple[pd.DataFrame, str]:
    columns, best = table.means.mean().to_frame("score"), table.ranks.mean().idxmin()
    if rope is None and needs_own_rope(table):
        return columns, f"{table.metric}: it can be negative, so its probabilities need a rope."
    results = [test(table, (best, model), rope=rope) for model in columns.index]
    columns["p_equivalent"] = [result.p_equivalent for result in results]
    columns["p_worse"] = [result.p_first_better for result in results]
    scale = ", on 0.5 + 0.5 * score / best" if results[0].rescaled else ""
    return columns, f"{table.metric}: against {best!r}, with a ROPE of {results[0].rope:g}{scale}."


def _leaders(ranks: pd.Series) -> str:
    return ", ".join(map(str, ranks.index[ranks == ranks.min()]))


def _arrange(table: pd.DataFrame, overall: pd.Series, families: Grouping | None) -> pd.DataFrame:
    """Put the best model first; with families, within the best family."""
    table = table.loc[overall.sort_values(kind="stable").index]
    if families is None:
        return table
    family = read_groups(families, table.index, "families").rename("family")
    order = overall.groupby(family).transform("mean")[table.index].to_numpy().argsort(kind="stable")
    return table.set_index([family, table.index]).iloc[order]
