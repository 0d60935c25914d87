"""Who a plan's rows are, and how what is known of them is matched to those rows."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._rows.alignment import check_same_order
from hetens._tables.categories import label
from hetens._tables.customers import Customers, number_customers
from hetens._tables.survey import find_customers
from hetens._utils.types import Indices, Mask
from hetens.campaign._offer import Offer, by_customer

Rows = Mask | slice

OWN_COLUMNS = re.compile(
    r"probability|clv|expected_(?:gain|spend)|rank|max_spend|contact|control|reason_\d+(?:_effect)?"
)
_EVERY_ROW = slice(None)
_ABSENT, _SEVERAL = -1, -2


@dataclass(frozen=True)
class Roster:
    """The rows to match. A Series may be indexed by any column or named level of ``table``.

    One whose index has no such name is tried on the rows' own labels, and on the ``ids``.
    Rows that came without an index have only their order and their IDs.
    """

    table: pd.DataFrame
    ids: tuple[Hashable, ...] = ()
    has_index: bool = True

    @classmethod
    def of(cls, index: pd.Index, customers: Customers | None, has_index: bool = True) -> Self:
        columns = {} if customers is None else {customers.name: customers.ids.array}
        table = pd.DataFrame(dict(enumerate(columns.values())), index)
        table.columns = pd.Index([*columns], tupleize_cols=False)
        return cls(table, tuple(columns), has_index)

    def match(self, values: Any, name: str, needed: Rows = _EVERY_ROW) -> pd.Series:
        """Return a value for each row: by label from a Series, and else by position.

        A row that the Series lacks gets a blank.
        """
        index = self.table.index
        if isinstance(values, pd.Series) and (self.has_index or self.is_by_id(values.index)):
            return take(values, self.locate(values, name, needed)[0]).set_axis(index)
        if np.shape(values) != (len(index),):
            raise ValueError(
                f"{name} must be a Series by customer, or have one value for each of the "
                f"{len(index)} rows, but has shape {np.shape(values)}."
            )
        return pd.Series(
            values if isinstance(values, pd.Categorical) else np.asarray(values), index
        )

    def locate(self, values: pd.Series, name: str, needed: Rows) -> tuple[Indices, pd.Index]:
        """Return each row's position in ``values``, and the labels by which it was found."""
        given, index = values.index, self.table.index
        if given.names in (index.names, [None]) and _are_equal(given, index):
            return np.arange(len(index)), index
        if names := self._names_in(given):
            own = pd.MultiIndex.from_arrays([self.labels(key) for key in names])
            own = own.get_level_values(0) if len(names) == 1 else own
            given = given.droplevel([i for i, key in enumerate(given.names) if key not in names])
            rows = _find(given, own)
        else:
            rows, own = self._best_fit(values, name, needed)
        if (is_repeated := rows[needed] == _SEVERAL).any():
            raise ValueError(
                f"{name} has several rows for the customer {first(own[needed], is_repeated)!r}. "
                "Give one for each. Rows that share a label can only be matched on the plan's "
                "own index, or as an array in its order."
            )
        return rows, own

    def labels(self, key: Hashable) -> pd.Index:
        if key in self.table.columns:
            return pd.Index(self.table[key].array, name=key, tupleize_cols=False)
        return self.table.index.get_level_values(key)

    def describe(self, flags: Mask) -> str:
        """Name the first of these rows, for a message."""
        who = self.labels(self.ids[0]) if self.ids else self.table.index
        found = first(who, flags)
        if pd.isna(found) is True:
            return f"the row {first(self.table.index, flags)!r}, which has no ID to be matched by"
        return repr(found)

    def is_by_id(self, given: pd.Index) -> bool:
        return any(
            key in given.names or (_find(given, self.labels(key)) >= 0).all() for key in self.ids
        )

    def _names_in(self, given: pd.Index) -> list[Hashable]:
        """Return the levels of an index to match by name: the ID alone, wherever that will do."""
        known = {*self.table.columns, *self.table.index.names} - {None}
        ids = [key for key in self.ids if key in given.names][:1]
        if not known.issuperset(given.names):
            return ids
        return ids if ids and given.get_level_values(ids[0]).is_unique else list(given.names)

    def _best_fit(self, values: pd.Series, name: str, needed: Rows) -> tuple[Indices, pd.Index]:
        given, index = values.index, self.table.index
        ways = [index, *(self.labels(key) for key in self.ids if index.names != [key])]
        found = [_find(given, own) for own in ways]
        # A way that pairs off all the rows of both is no accident, as one that overlaps may be.
        is_exact = [np.array_equal(np.sort(rows), np.arange(len(given))) for rows in found]
        fits = [
            (np.mean(rows[needed] != _ABSENT), exact)
            for rows, exact in zip(found, is_exact, strict=True)
        ]
        best, *rivals = (i for i, fit in enumerate(fits) if fit == max(fits))
        rows, own = found[best], ways[best]
        for i in rivals if fits[best][0] == 1 else ():
            if not take(values, rows[needed]).equals(take(values, found[i][needed])):
                raise ValueError(
                    f"The index of {name} fits both the plan's rows and its {ways[i].name!r}, with "
                    f"different results. If it holds IDs, pass {name}.rename_axis({ways[i].name!r})"
                    f"; if rows, {name}.loc[index].to_numpy(), with the index of the plan's rows."
                )
        if np.array_equal(rows, np.arange(len(given))):
            return rows, own
        is_reordered = is_exact[best] and numbers_the_rows(own)
        if is_unlabelled(given) and (best or len(given) == len(index)) and not is_reordered:
            raise ValueError(
                f"{name} is indexed by row numbers, and the customers by labels such as "
                f"{own[:1].tolist()[0]!r}. Index it by those, for example with set_index, or pass "
                f"{name}.to_numpy() to match it by position."
            )
        are_row_numbers = numbers_the_rows(own) and (self.ids or is_unlabelled(own))
        is_foreign = given.name is not None or not own[needed].is_unique
        if not best and are_row_numbers and is_foreign and not is_reordered:
            known = f"its {self.ids[0]!r}" if self.ids else "IDs that you add to it as a column"
            raise ValueError(
                f"{name} is indexed by {given.name or 'other labels'!r}, which the plan's row "
                f"numbers cannot be matched to. Index it by {known}, or pass an array in its order."
            )
        return rows, own


def line_up(X: Any, model: object, n_rows: int, **vectors: Any) -> tuple[Roster, Customers | None]:
    """Return who the rows of ``X`` are. Where it has no index, one of the ``vectors`` lends it."""
    customers = find_customers(X, model)
    roster = Roster.of(pd.RangeIndex(n_rows), customers, has_index=False)
    lenders = [v for v in vectors.values() if isinstance(v, pd.Series) and len(v) == n_rows]
    if isinstance(X, pd.DataFrame | pd.Series):
        index = X.index
    elif (index := next((v.index for v in lenders if not roster.is_by_id(v.index)), None)) is None:
        return roster, customers
    if customers is None and not isinstance(X, pd.DataFrame) and any(index.names):
        customers = find_customers(pd.DataFrame({0: 0.0}, index))
    return Roster.of(index, customers), customers


def in_order(values: Any, name: str, roster: Roster) -> Any:
    """Return what must be given for every row, in the rows' order."""
    if not isinstance(values, pd.Series) or values.index.identical(roster.table.index):
        return values
    if roster.ids and not is_unlabelled(values.index):
        return _match_numbers(values, name, roster, _EVERY_ROW)
    check_same_order(X=roster.table, **{name: values})
    if not (is_unlabelled(values.index) or values.index.equals(roster.table.index)):
        raise ValueError(
            f"{name} and X have different indexes. Pass {name}.loc[X.index] to match them by "
            f"label, or {name}.to_numpy() to match them by position."
        )
    return values


def match_offer(offer: Offer, roster: Roster, needed: Rows = _EVERY_ROW) -> Offer:
    """Return the offer with its values in the order of the rows."""
    matched = {
        name: _match_numbers(values, name, roster, needed).fillna(0)
        for name, values in by_customer(offer).items()
    }
    return replace(offer, **matched)


def offer_for(offer: Offer, X: Any, model: object, n_rows: int) -> Offer:
    """Return the offer with its values in the order of ``X``, in which customers may recur."""
    return match_offer(offer, line_up(X, model, n_rows)[0]) if by_customer(offer) else offer


def _match_numbers(values: Any, name: str, roster: Roster, needed: Rows) -> pd.Series:
    found, is_lacking = roster.match(values, name, needed), np.zeros(len(roster.table), dtype=bool)
    is_lacking[needed] = found.isna().to_numpy()[needed]
    if is_lacking.any():
        hint = " For rates by customer, pass by to next_accept_rates." * (name == "accept_rate")
        raise ValueError(
            f"{name} has no value for {is_lacking.sum()} customer(s), such as "
            f"{roster.describe(is_lacking)}. Give a Series by their IDs or on their index, or an "
            f"array in their order.{hint}"
        )
    return found


def customers_in(table: pd.DataFrame, key: Hashable) -> Customers:
    """Read a column, or a level of the index, that is known to hold the IDs."""
    return number_customers(Roster(table).labels(key))


def take(values: pd.Series, rows: Indices) -> pd.Series:
    return values.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def first(labels: pd.Index, flags: Mask) -> object:
    return labels[flags][:1].tolist()[0]


def numbers_the_rows(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def is_unlabelled(index: pd.Index) -> bool:
    return index.name is None and _are_equal(index, pd.RangeIndex(len(index)))


def _are_equal(one: pd.Index, other: pd.Index) -> bool:
    if one.dtype == other.dtype or len(one) != len(other):
        return one.equals(other)
    return one.astype(object).equals(other.astype(object))  # or nullable and plain types differ


def _find(given: pd.Index, wanted: pd.Index) -> Indices:
    """Return the position of each wanted label among those given, however it is typed."""
    if _are_equal(given, wanted):
        return np.arange(len(wanted))
    if given.nlevels != wanted.nlevels:
        return np.full(len(wanted), _ABSENT)
    if given.dtype != wanted.dtype:
        given, wanted = (pd.Index(spell(labels), dtype=object) for labels in (given, wanted))
    rows = _look_up(given, wanted)
    if (rows == _ABSENT).any() and given.dtype.kind not in "iuf":
        # A CSV turns "007" into 7, and ours puts an apostrophe before a label such as "=a".
        known, loose = _as_written(given), _as_written(wanted)
        is_clear = ~loose.duplicated(keep=False) | wanted.duplicated(keep=False)
        rows = np.where((rows == _ABSENT) & is_clear, _look_up(known, loose), rows)
    return np.where(wanted.to_flat_index().isna(), _ABSENT, rows)


def _look_up(given: pd.Index, wanted: pd.Index) -> Indices:
    is_first = ~given.duplicated()
    places = np.where(given.duplicated(keep=False), _SEVERAL, np.arange(len(given)))[is_first]
    return np.append(places, _ABSENT)[given[is_first].get_indexer(wanted)]


def spell(labels: pd.Index) -> NDArray[np.object_]:
    """Spell 7, 7.0 and "7" alike. Blanks stay blank."""
    if labels.nlevels > 1:
        return np.array([*map(str, labels.tolist())], dtype=object)
    text = [v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in labels.tolist()]
    spelt = np.array([label(v) if v.endswith(".0") else v for v in text], dtype=object)
    spelt[labels.isna()] = None
    return spelt


def _as_written(index: pd.Index) -> pd.Index:
    if index.nlevels > 1:
        return pd.MultiIndex.from_arrays(
            [_as_written(index.get_level_values(i)) for i in range(index.nlevels)]
        )
    text = pd.Series(spell(index), dtype=object).fillna("").str.strip()
    text = text.str.replace(r"^'(?=\s*[-=+@])", "", regex=True)
    return pd.Index(text.str.replace(r"^\+?0*(\d+)$", r"\1", regex=True), dtype=object)
