"""All the statistics of a comparison, laid out as Tables 6 to 9 of Bogaert and Delaere (2023)."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_seed
from hetens._utils.text import as_html, as_text
from hetens._utils.types import Seed
from hetens.comparison._correlated import bayesian_t_test, t_test, tested_fraction
from hetens.comparison._friedman import against_control, friedman
from hetens.comparison._latex import as_latex
from hetens.comparison._multiple_tests import adjust_pvalues
from hetens.comparison._ranks import by_family, by_sector, kendall, rank
from hetens.comparison._rope import RopeResult, needs_own_rope
from hetens.comparison._signed_rank import N_SAMPLES, signed_rank
from hetens.comparison._tables import (
    Table,
    as_tidy,
    choose,
    close_gaps,
    prefit_notes,
    read_groups,
    read_tables,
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
    scores: Any,
    *,
    families: Mapping[Any, Any] | None = None,
    sectors: Mapping[Any, Any] | None = None,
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
    tidy = as_tidy(scores)
    tidy["metric"] = tidy["metric"].replace("", "score")
    tables, notes = close_gaps(read_tables(tidy, lower_is_better), on_missing)
    datasets, models = tables[0].means.axes
    if len(models) == 1:
        return _report_of_one(tables, tidy, notes, alpha)
    ropes = rope if isinstance(rope, Mapping) else {table.metric: rope for table in tables}
    for metric in ropes:
        choose(tidy, "metric", metric)

    ranks = {table.metric: rank(table) for table in tables}
    tests: _OneDataset | _ManyDatasets = (
        _OneDataset(tested_fraction(tidy[tidy["dataset"].isin(datasets)]))
        if len(datasets) == 1
        else _ManyDatasets(method, alpha, draw_seed(random_state))
    )
    notes += [*prefit_notes(tidy), tests.describe(len(datasets))]
    ranked, scored = {}, {}
    for table in tables:
        average = ranks[table.metric].mean()
        ranked[table.metric] = pd.DataFrame(
            {"rank": average, "pvalue": tests.pvalues(table, average.idxmin())}, models
        )
        scored[table.metric], note = _rope_columns(table, average.idxmin(), ropes, tests)
        notes.append(note)

    averages = pd.DataFrame({metric: table.mean() for metric, table in ranks.items()})
    overall = averages.mean(axis=1)
    rank_table = pd.concat(ranked, axis=1)
    if len(tables) > 1:
        rank_table["average", "rank"] = overall
    family_ranks = None
    if families is not None:
        family_ranks = by_family(averages.assign(average=overall), families).sort_values("average")
    in_sectors = {metric: by_sector(table, sectors) for metric, table in ranks.items()}
    agreement = {metric: kendall(table) for metric, table in in_sectors.items()}
    return ComparisonReport(
        ranks=_arrange(rank_table, overall, families),
        family_ranks=family_ranks,
        friedman=None if len(datasets) == 1 else _friedman_table(ranks),
        mean_scores=_arrange(pd.concat(scored, axis=1), overall, families),
        best=pd.DataFrame({name: table.apply(_leaders) for name, table in in_sectors.items()}).T,
        sector_agreement=None if sectors is None else pd.concat(agreement, names=["metric"]),
        metric_agreement=kendall(averages) if len(tables) > 1 else None,
        notes=notes,
    )


def _report_of_one(
    tables: list[Table], tidy: pd.DataFrame, notes: list[str], alpha: float
) -> ComparisonReport:
    """With nothing to rank the model against, give each mean score an interval."""
    datasets, models = tables[0].means.axes
    is_one = len(datasets) == 1
    tested = tested_fraction(tidy[tidy["dataset"].isin(datasets)]) if is_one else 0
    scores = {}
    for table in tables:
        values = table.folds if is_one else table.means
        # Folds share training rows, so their spread is too small (Nadeau & Bengio 2003).
        error = values.std() * np.sqrt(
            1 / len(values) + (tested / (1 - tested) if tested < 1 else 0)
        )
        half, mean = stats.t.ppf(1 - alpha / 2, len(values) - 1) * error, values.mean()
        scores[table.metric] = pd.DataFrame(
            {"score": mean, "low": mean - half, "high": mean + half}
        )
    over = "folds, corrected for their overlap" if is_one else "data sets"
    note = f"One model, so nothing is tested. Its {1 - alpha:.0%} t-intervals are over the {over}."
    return ComparisonReport(
        ranks=pd.DataFrame(1.0, models, pd.MultiIndex.from_product([[*scores], ["rank"]])),
        family_ranks=None,
        friedman=None,
        mean_scores=pd.concat(scores, axis=1),
        best=pd.DataFrame({"all": str(models[0])}, [*scores]),
        sector_agreement=None,
        metric_agreement=None,
        notes=[*notes, *prefit_notes(tidy), note],
    )


@dataclass
class _ManyDatasets:
    method: str
    alpha: float
    seed: int

    def describe(self, n_datasets: int) -> str:
        return (
            f"{n_datasets} data sets: Friedman's test, {self.method.capitalize()}'s procedure at "
            f"{self.alpha:g}, and the Bayesian signed-rank test."
        )

    def pvalues(self, table: Table, best: Any) -> pd.Series:
        ranks = rank(table)
        overall = friedman(ranks).pvalue
        tests = against_control(ranks.mean(), len(ranks), overall, None, self.method, self.alpha)
        return tests["adjusted_pvalue"]

    def chances(self, table: Table, best: Any, model: Any, rope: float | None) -> RopeResult:
        return signed_rank(table, best, model, rope, None, N_SAMPLES, self.seed)


@dataclass
class _OneDataset:
    fraction: float

    def describe(self, n_datasets: int) -> str:
        return (
            f"{n_datasets} data set: the correlated t-test with Holm's procedure over all pairs, "
            "and its Bayesian form."
        )

    def pvalues(self, table: Table, best: Any) -> pd.Series:
        # Any pair could have been the one with the best, so all of them count in the correction.
        pairs = list(combinations(table.folds.columns, 2))
        raw = [t_test(table, *pair, self.fraction).pvalue for pair in pairs]
        adjusted = zip(pairs, adjust_pvalues(raw, "holm"), strict=True)
        others = {b if a == best else a: p for (a, b), p in adjusted if best in (a, b)}
        return pd.Series(others | {best: 1.0})

    def chances(self, table: Table, best: Any, model: Any, rope: float | None) -> RopeResult:
        return bayesian_t_test(table, best, model, self.fraction, rope, None)


def _rope_columns(
    table: Table, best: Any, ropes: Mapping[str, Any], tests: _ManyDatasets | _OneDataset
) -> tuple[pd.DataFrame, str]:
    columns, rope = table.means.mean().to_frame("score"), ropes.get(table.metric)
    if rope is None and needs_own_rope(table):
        return columns, f"{table.metric}: it can be negative, so its probabilities need a rope."
    results = [tests.chances(table, best, model, rope) for model in columns.index]
    columns["p_equivalent"] = [result.p_equivalent for result in results]
    columns["p_worse"] = [result.p_first_better for result in results]
    scale = ", on 0.5 + 0.5 * score / best" if results[0].rescaled else ""
    return columns, f"{table.metric}: against {best!r}, with a ROPE of {results[0].rope:g}{scale}."


def _friedman_table(ranks: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame([friedman(table) for table in ranks.values()], list(ranks))


def _leaders(ranks: pd.Series) -> str:
    return ", ".join(map(str, ranks.index[ranks == ranks.min()]))


def _arrange(table: pd.DataFrame, overall: pd.Series, families: Any) -> pd.DataFrame:
    """Put the best model first; with families, within the best family."""
    table = table.loc[overall.sort_values(kind="stable").index]
    if families is None:
        return table
    family = read_groups(families, table.index, "families").rename("family")
    order = overall.groupby(family).transform("mean")[table.index].to_numpy().argsort(kind="stable")
    return table.set_index([family, table.index]).iloc[order]
