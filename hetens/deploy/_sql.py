"""Write a distilled model as one SELECT: from cells to values, to features, to bins, to the risk.

The user's names and categories enter only as sqlglot's identifiers and literals, never as SQL.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
from sqlglot import Dialect, exp, parse_one

from hetens._tables.cells import BLANKS, PLACEHOLDERS, quote
from hetens._utils.filters import warn
from hetens.deploy._binning import N_BINS, PERIODS, Feature
from hetens.deploy._export import SNAPSHOT, Export, Input

_TESTED = ("duckdb", "postgres", "sqlite")
_UNIT = 10**8  # leaves are whole numbers of so small a part of the log-odds, which are short
_FORMULAS = {"value": "{}", "minus": "{} - {}", "times": "{} * {}", "over": "{} / NULLIF({}, 0)"}

# What is neither blank nor readable stops the query. SQLite would take it for 0 or NULL, and has
# no way to raise but a function that quotes its bad argument.
_FAIL = "CAST(:message || :text AS DOUBLE)"
_READ = {
    "number": "CAST(:cell AS DOUBLE)",
    "date": f"""CASE WHEN NOT :text LIKE '____-__-__%' THEN {_FAIL}
        WHEN SUBSTRING(:text, 11) LIKE '%+%' OR SUBSTRING(:text, 11) LIKE '%-%'
        THEN CAST(EPOCH(CAST(UPPER(:text) AS TIMESTAMPTZ)) AS DOUBLE) / 86400
        ELSE CAST(EPOCH(CAST(UPPER(:text) AS TIMESTAMP)) AS DOUBLE) / 86400 END""",
}
_FAIL_IN_SQLITE = "JSON_TYPE('0', :message || :text)"
_READ_IN_SQLITE = {
    "number": f"""CASE WHEN CAST(:cell AS DOUBLE) = :cell THEN CAST(:cell AS DOUBLE)
        ELSE {_FAIL_IN_SQLITE} END""",
    "date": f"""CASE WHEN :text LIKE '____-__-__%' AND JULIANDAY(UPPER(:text)) > 0
        THEN JULIANDAY(UPPER(:text)) - 2440587.5 ELSE {_FAIL_IN_SQLITE} END""",
}


def write_sql(export: Export, table: str | Sequence[str], dialect: str) -> str:
    _check(export, dialect)
    cells: dict[str, exp.Expression] = {}
    values: dict[str, exp.Expression] = {}
    for j, column in export.inputs.items():
        # Without its table, SQLite would take the quoted name of a missing column for text.
        cell, number = exp.column(exp.to_identifier(column.name, quoted=True), "t"), j + 1
        text = exp.cast(cell, "TEXT")
        cells[f"r{number}"] = text if column.kind == "category" else cell
        cells[f"t{number}"] = exp.Lower(this=exp.Trim(this=text.copy()))
        values[f"v{number}"] = _value(column, f"r{number}", f"t{number}", dialect)
    features = {f"f{i}": _feature(feature, export) for i, feature in export.features.items()}
    bins = {f"b{i}": _bins(i, export) for i in export.features}
    risk = _parse("1 / (1 + EXP(:total / :unit))", total=_sum(export, dialect), unit=-_UNIT)

    query, customer = _source(table), exp.to_identifier(export.customer, quoted=True)
    for layer in (cells, values, features, bins, {"risk": risk}):
        columns = [column.as_(name, copy=False) for name, column in layer.items()]
        if customer is not None:
            own = exp.column(customer if layer is cells else "id", "t")
            columns.insert(0, own.as_(customer if "risk" in layer else "id"))
        source = exp.alias_(query, "t", table=True, copy=False)
        select = exp.Select(expressions=columns).from_(source, copy=False)
        if "risk" not in layer and dialect in ("postgres", "sqlite"):
            # Or they would paste each layer's expressions into the next, at every use. A limit that
            # PostgreSQL cannot foresee also keeps it from compiling the trees, for minutes.
            select = select.limit(_parse(f"(SELECT {2**62})"), copy=False).offset(0, copy=False)
        query = exp.Subquery(this=select)
    return select.sql(dialect, copy=False)


def _check(export: Export, dialect: str) -> None:
    if not isinstance(dialect, str) or not dialect or Dialect.get(dialect) is None:
        raise ValueError(f"dialect must be {quote(_TESTED)} or another of sqlglot's: {dialect!r}.")
    if dialect not in _TESTED:
        warn(
            f"The SQL is tested on {quote(_TESTED)}, and not on {dialect!r}. Before you rely on "
            "it, compare its risks with those of predict_proba."
        )
    names = [*(column.name for column in export.inputs.values()), *filter(None, [export.customer])]
    folded = [name.lower() for name in names]
    clashes = [name for name in names if folded.count(name.lower()) > 1]
    if clashes := clashes or ["risk"] * (str(export.customer).lower() == "risk"):
        raise ValueError(
            f"In SQL, {quote(clashes)} could not be told from another column. Rename them, and "
            "then fit and distill again."
        )


def _source(table: str | Sequence[str]) -> exp.Expression:
    parts = table.split(".") if isinstance(table, str) else table
    is_listed = isinstance(parts, Sequence) and 1 <= len(parts) <= 3
    if not is_listed or not all(isinstance(part, str) and part for part in parts):
        raise ValueError(f"table must be a name such as 'customers' or 'crm.customers': {table!r}.")
    names = (exp.to_identifier(part, quoted=True) for part in reversed(parts))
    return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))


def _parse(template: str, **parts: object) -> exp.Expression:
    parsed = exp.replace_placeholders(parse_one(template, dialect="duckdb"), **parts)
    return cast(exp.Expression, parsed)


def _value(column: Input, cell: str, text: str, dialect: str) -> exp.Expression:
    """Read a cell, whose ``text`` is trimmed and in lower case, as a number, days or a slot."""
    if column.kind != "category":
        read = (_READ_IN_SQLITE if dialect == "sqlite" else _READ)[column.kind]
        blanks = sorted(blank for blank in BLANKS | PLACEHOLDERS if blank.isascii())
        return _parse(
            f"CASE WHEN NOT :is_blank THEN {read} END",
            is_blank=exp.paren(exp.column(text).isin(*blanks)),
            cell=exp.column(cell),
            text=exp.column(text),
            message=f"Column {column.name} holds no {column.kind}: ",
        )
    # Engines differ in the case of other letters than ASCII's, so those are matched as written.
    tidy = {s: slot for s, slot in column.slots.items() if s == s.strip(" ").lower()}
    odd = {
        s: n for s, n in column.slots.items() if not s.isascii() or s.strip(" ").lower() not in tidy
    }
    cases = [
        exp.Case(
            this=exp.column(name),
            ifs=[exp.If(this=exp.convert(s), true=exp.convert(n)) for s, n in slots.items()],
        )
        for name, slots in ((cell, odd), (text, tidy))
        if slots
    ]
    return exp.Coalesce(this=cases[0], expressions=[*cases[1:], exp.convert(0)])


def _feature(feature: Feature, export: Export) -> exp.Expression:
    operation, table = feature["operation"], feature["table"]
    if operation == "lookup":
        terms = zip(feature["columns"], [*table.shape[1:], 1], strict=True)
        start = " + ".join(f"{3 * stride} * v{j + 1}" for j, stride in terms)
        digits = "".join(f"{int(number):03}" for number in table.ravel())
        return _parse(f"CAST(SUBSTRING('{digits}', {start} + 1, 3) AS INT)")
    operands = []
    for j in feature["columns"]:
        (low, high), v = export.inputs[j].limits, f"v{j + 1}"
        if export.inputs[j].kind == "date" and SNAPSHOT in export.inputs:
            v = f"(v{SNAPSHOT + 1} - {v})"
        elif operation != "value" and np.isfinite([low, high]).all():
            below = f"{v} < {low:.16e} THEN {low:.16e}"
            above = f"{v} > {high:.16e} THEN {high:.16e}"
            v = f"CASE WHEN {below} WHEN {above} ELSE {v} END"
        operands.append(v)
    if days := PERIODS.get(operation):
        return _parse(f"{operands[0]} - FLOOR({operands[0]} / {days}) * {days}")
    return _parse(_FORMULAS[operation].format(*operands))


# The rest holds only our own names and numbers, in SQL that all dialects share. It is most of the
# text, and is written as such.


def _bins(i: int, export: Export) -> exp.Expression:
    """Round a formula up to the nearest of the bins at which a tree splits it."""
    feature, nodes = export.features[i], export.nodes
    if feature["operation"] == "lookup":
        return exp.column(f"f{i}")
    edges, used = feature["table"], np.unique(nodes["bin"][~nodes.is_leaf & (nodes.feature == i)])
    steps = "".join(f"WHEN f{i}<={edges[k]:.16e} THEN {k} " for k in used[used < len(edges)])
    return exp.var(f"CASE {steps}WHEN f{i} IS NOT NULL THEN {N_BINS} END")


def _sum(export: Export, dialect: str) -> exp.Expression:
    nodes = dict(zip(export.nodes.index, export.nodes.itertuples(), strict=True))

    def branch(tree: int, number: int) -> str:
        node, steps = nodes[tree, number], ""
        while not node.is_leaf:  # a blank fails each test, and so follows the chain
            test, taken, other = "<=", node.left, node.right
            if node.blank_goes_left:
                test, taken, other = ">", other, taken
            steps += f"WHEN b{node.feature}{test}{node.bin} THEN {branch(tree, taken)} "
            node = nodes[tree, other]
        leaf = round(node.value * _UNIT)
        return f"CASE {steps}ELSE {leaf} END" if steps else str(leaf)

    # Halves keep the sum shallow, which DuckDB plans much sooner, and doubles cannot overflow.
    def total(terms: list[str]) -> str:
        half = len(terms) // 2
        return f"({total(terms[:half])}\n+ {total(terms[half:])})" if half else terms[0]

    double = exp.DataType.build("DOUBLE").sql(dialect)
    terms = [round(export.base * _UNIT), *(branch(i, 0) for i in export.nodes.index.unique(0))]
    return exp.var(total([f"CAST({term} AS {double})" for term in terms]))
