"""Fit the default ensemble on a churn table, and score it on customers that it has not seen.

python examples/churn.py
python examples/churn.py telco.csv --target Churn --pos-label Yes
"""

import argparse
import csv
import sys
import warnings

import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from hetens import HeterogeneousEnsembleClassifier
from hetens.datasets import make_churn
from hetens.inspection import cross_validate_blend, explain
from hetens.metrics import empc_score, top_decile_lift
from hetens.pool import make_preprocessor

METRICS = {
    "auc": roc_auc_score,
    "log_loss": log_loss,
    "top_decile_lift": top_decile_lift,
    "empc": empc_score,
}
LEAST_PER_CLASS = 8  # five folds and a test split each need some


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("file", nargs="?", help="a CSV with one header row; without it, synthetic customers")
    add("column", nargs="?", help="the same as --target")
    add("label", nargs="?", help="the same as --pos-label")
    add("--target", help="the column that says who churned")
    add("--pos-label", help="its value for churn; not needed for 0/1 or true/false")
    add("--drop", nargs="+", action="extend", default=[], help="columns to leave out")
    add("--encoding", default="utf-8-sig", help="the file's encoding, such as cp1252 or utf-16")
    add("--decimal", choices=[".", ","], help="the decimal mark, where numbers leave it open")
    add(
        "--date-order", choices=["dmy", "mdy"], help="day or month first, where dates leave it open"
    )
    add("--preset", choices=["fast", "default", "best"], default="default", help="the pool")
    add("--max-time", type=float, help="seconds for the fit; members that need more are left out")
    args = parser.parse_intermixed_args()
    args.target, args.pos_label = args.target or args.column, args.pos_label or args.label
    if args.file is None and (args.target or args.pos_label or args.drop):
        parser.error("--target, --pos-label and --drop need a CSV file, given before them")
    return args


def plain(text):
    return text.strip().casefold()


def read_table(path, encoding):
    """Return the cells as text, indexed by row number: the ensemble reads numbers and dates."""
    try:
        cells = pd.read_csv(
            path,
            sep=None,
            engine="python",
            header=None,
            dtype=str,
            keep_default_na=False,
            encoding=encoding,
        )
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{path} is not {encoding} text ({error}). Set --encoding.") from error
    except (csv.Error, ValueError) as error:
        raise ValueError(
            f"{path} is empty, or is not a table ({error}). It needs the column names on its "
            "first line, with no title above them, and as many fields on every other line."
        ) from error
    cells.index += 1
    table = cells.iloc[1:].set_axis(cells.iloc[0].fillna("").str.strip().tolist(), axis=1)
    filled = table.fillna("").map(str.strip) != ""
    table = table.loc[filled.any(axis=1), filled.any() | (table.columns != "")]
    if table.empty:
        raise ValueError(f"{path} has no rows below its header.")
    if len(short := table.index[table.isna().any(axis=1)]):
        raise ValueError(
            f"Row {short[0]} has fewer fields than the first line, which must be the header. "
            "Complete the row, or delete whatever is not part of the table."
        )
    return table


def find_column(table, name, option):
    matches = [column for column in table if name is not None and plain(column) == plain(name)]
    if len(matches) != 1:
        raise ValueError(
            f"{option} must name one column, and got {name!r}. The columns, from the file's first "
            f"line, are {list(table)}. If that line is a title, delete what is above the header."
        )
    return matches[0]


def read_churn(labels, pos_label):
    """Return 1 for each churner and 0 for everyone else."""
    values = labels.map(plain)
    if len(blank := values.index[values == ""]):
        raise ValueError(
            f"{labels.name!r} is blank in {len(blank)} row(s), the first being row {blank[0]}. "
            "Fill them in, or delete them if they hold totals, units or notes."
        )
    counts = values.value_counts()
    if len(counts) != 2 or counts.min() < LEAST_PER_CLASS:
        raise ValueError(
            f"{labels.name!r} must hold two values, each in at least {LEAST_PER_CLASS} rows, but "
            f"holds {len(counts)}. The commonest, with their rows: {counts.head(6).to_dict()}."
        )
    obvious = {("0", "1"): "1", ("-1", "1"): "1", ("0.0", "1.0"): "1.0", ("false", "true"): "true"}
    churn = obvious.get(tuple(sorted(counts.index))) if pos_label is None else plain(pos_label)
    if churn not in counts:
        raise ValueError(
            f"--pos-label must say which of {sorted(counts.index)} means churn: got {pos_label!r}."
        )
    return (values == churn).to_numpy(dtype=int)


def load(args):
    if args.file is None:
        return make_churn(random_state=0)[:2]
    table = read_table(args.file, args.encoding)
    target = find_column(table, args.target, "--target")
    dropped = [find_column(table, name, "--drop") for name in args.drop]
    # Members sample columns by position, so sorting makes the file's order irrelevant.
    X = table.drop(columns=[target, *dropped]).sort_index(axis=1, key=lambda c: c.str.casefold())
    return X, read_churn(table[target], args.pos_label)


def run(args):
    X, y = load(args)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    dayfirst = {"dmy": True, "mdy": False}.get(args.date_order)
    reader = make_preprocessor(args.preset).set_params(decimal=args.decimal, dayfirst=dayfirst)
    model = HeterogeneousEnsembleClassifier(
        args.preset, preprocessor=reader, max_time=args.max_time, random_state=0
    )
    model.fit(X_train, y_train)

    predictions = {"ensemble": model.predict_proba(X_test), **model.member_probabilities(X_test)}
    scores = pd.DataFrame(
        {name: metric(y_test, proba[:, 1]) for name, metric in METRICS.items()}
        for proba in predictions.values()
    ).set_axis(list(predictions))
    scores["weight"] = model.summary()["weight"]

    print(f"{len(y):,} customers, of whom {y.mean():.1%} churned.")
    print(f"Fitted on {len(y_train):,}. Scores on the {len(y_test):,} held out, and weights:\n")
    print(scores.to_string(float_format="{:.4f}".format, na_rep=""))
    if model.skipped_members_:
        print(f"\nNo time was left for: {', '.join(model.skipped_members_)}.")
    print("\nempc is the expected maximum profit per customer, with its default costs and CLV.")

    honest = cross_validate_blend(model).iloc[0]
    interval = f"95% interval {honest.low:.3f} to {honest.high:.3f}"
    print(f"\nFrom the training rows alone, the AUC is put at {honest.score:.3f} ({interval}).")
    drivers = explain(model, X_test[:100], background=X_train, n_permutations=32).drivers.head(5)
    print("\nWhat moves the risk most, and what raises it:")
    for column, (importance, direction) in drivers.iterrows():
        print(f"  {column}: {100 * importance:.1f} points on average; {direction}")
    if scores["auc"].max() > 0.999:
        warnings.warn(
            "The AUC is near 1. If a column gives the label away, --drop it.", stacklevel=1
        )


def main():
    args = parse_arguments()
    with warnings.catch_warnings(record=True) as caught:
        try:
            run(args)
        except (ImportError, OSError, ValueError) as error:
            sys.exit(f"error: {error}")
    # Each prediction meets the same dirty cell, so say it once.
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"warning: {message}", file=sys.stderr)


if __name__ == "__main__":
    main()
