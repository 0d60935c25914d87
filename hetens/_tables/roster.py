"""Match what is known of customers to the rows of a table: by their IDs, or else by row."""

from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.extensions import ExtensionArray

from hetens._tables.categories import label
from hetens._tables.customers import Customers
from hetens._tables.survey import find_customers
from hetens._utils.types import Indices, Mask, Table

NO_VALUE = (
    "{name} has no value for {count} customer(s), such as {who}. Give a Series by their IDs or on "
    "their index, or an array in their order."
)
_ABSENT, _SEVERAL = -1, -2


class Roster:
    """The rows to match. A Series may be indexed by any of their ``ids``, columns or named levels.

    One whose index has no such name is tried on the rows' own labels, and on the ``ids``.
    Rows that came without an index have only their order and their IDs.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        ids: Sequence[Customers] = (),
        needed: Mask | None = None,
        has_index: bool = True,
    ) -> None:
        self.table, self.index, self.has_index = table, table.index, has_index
        self.ids = {found.name: found.ids for found in ids}
        self.customers = ids[0] if ids else None
        self.needed = np.ones(len(table), dtype=bool) if needed is None else needed

    @classmethod
    def of(cls, X: Table | None, model: object, n_rows: int, *lenders: object) -> Self:
        """Return who the rows of ``X`` are. Where it has no index, a Series may lend it one."""
        customers = find_customers(X, model)
        ids = [] if customers is None else [customers]
        if isinstance(X, pd.DataFrame):
            return cls(pd.DataFrame(index=X.index), ids)
        numbered = cls(pd.DataFrame(index=range(n_rows)), ids, has_index=False)
        for lender in (X, *lenders):
            index = lender.index if isinstance(lender, pd.Series) else None
            if index is not None and len(index) == n_rows and not numbered._is_by_id(index):
                if not ids and any(index.names):
                    return cls.of(pd.DataFrame({0: 0.0}, index), None, n_rows)
                return cls(pd.DataFrame(index=index), ids)
        return numbered

    def match(self, values: ArrayLike, name: str, if_lacking: str = NO_VALUE) -> pd.Series:
        """Return a value for each row: by label from a Series, and else by position.

        Only a row that is not ``needed`` may be left blank.
        """
        if isinstance(values, pd.Series) and (self.has_index or self._is_by_id(values.index)):
            values = take(values, self.locate(values, name)[0])
        if np.shape(values) != (len(self.index),):
            raise ValueError(
                f"{name} must be a Series by customer, or have one value for each of the "
                f"{len(self.index)} rows, but has shape {np.shape(values)}."
            )
        cells = values if isinstance(values, ExtensionArray) else np.asarray(values)
        if (is_lacking := pd.isna(cells) & self.needed).any():
            who = self._describe(is_lacking)
            raise ValueError(if_lacking.format(name=name, count=is_lacking.sum(), who=who))
        return pd.Series(cells, self.index)

    def locate(self, values: pd.Series, name: str) -> tuple[Indices, pd.Index]:
        """Return each row's position in ``values``, and the labels by which it was found."""
        given = values.index
        if given.names in (self.index.names, [None]) and _are_equal(given, self.index):
            return np.arange(len(given)), self.index
        if keys := self._keys_in(given):
            levels = [self.ids[k] if k in self.ids else labels_in(self.table, k) for k in keys]
            own = levels[0] if len(keys) == 1 else pd.MultiIndex.from_arrays(levels)
            rows = _find(given.get_level_values(keys[0]) if len(keys) == 1 else given, own)
        else:
            rows, own = self._best_fit(values, name)
            self._refuse_accident(given, name, rows, own)
        if (is_repeated := (rows == _SEVERAL) & self.needed).any():
            raise ValueError(
                f"{name} has several rows for the customer {first(own, is_repeated)!r}. "
                "Give one for each. Rows that share a label can only be matched on the plan's "
                "own index, or as an array in its order."
            )
        return rows, own

    def _keys_in(self, given: pd.Index) -> list[Hashable]:
        """Return the levels of an index to match by name: the ID alone, wherever that will do."""
        known = {*self.ids, *self.table.columns, *self.index.names} - {None}
        ids = [key for key in self.ids if key in given.names][:1]
        if not known.issuperset(given.names):
            return ids
        return ids if ids and given.get_level_values(ids[0]).is_unique else list(given.names)

    def _best_fit(self, values: pd.Series, name: str) -> tuple[Indices, pd.Index]:
        """Match by whichever of the index and the IDs finds most rows, unless two disagree."""
        ways = [self.index, *(ids for key, ids in self.ids.items() if self.index.names != [key])]
        found = [_find(values.index, own) for own in ways]
        fits = [(np.mean(r[self.needed] != _ABSENT), _pairs_off(r, len(values))) for r in found]
        best, *rivals = (i for i, fit in enumerate(fits) if fit == max(fits))
        for i in rivals if fits[best][0] == 1 else ():
            one, other = (take(values, found[j][self.needed]) for j in (best, i))
            if not one.equals(other):
                raise ValueError(
                    f"The index of {name} fits both the plan's rows and its {ways[i].name!r}, with "
                    f"different results. If it holds IDs, pass {name}.rename_axis({ways[i].name!r})"
                    f"; if rows, {name}.loc[index].to_numpy(), with the index of the plan's rows."
                )
        return found[best], ways[best]

    def _refuse_accident(self, given: pd.Index, name: str, rows: Indices, own: pd.Index) -> None:
        """Refuse row numbers that were matched to other labels, which they only happen to fit."""
        is_numbered = numbers_the_rows(own)
        is_in_order = np.array_equal(rows, np.arange(len(given)))
        if is_in_order or (is_numbered and _pairs_off(rows, len(given))):
            return
        if is_unlabelled(given) and (not is_numbered or len(given) == len(own)):
            raise ValueError(
                f"{name} is indexed by row numbers, and the customers by labels such as "
                f"{own[:1].tolist()[0]!r}. Index it by those, for example with set_index, or pass "
                f"{name}.to_numpy() to match it by position."
            )
        is_foreign = given.name is not None or not own[self.needed].is_unique
        if is_foreign and is_numbered and (self.ids or is_unlabelled(own)):
            known = next((f"its {key!r}" for key in self.ids), "IDs that you add to it as a column")
            raise ValueError(
                f"{name} is indexed by {given.name or 'other labels'!r}, which the plan's row "
                f"numbers cannot be matched to. Index it by {known}, or pass an array in its order."
            )

    def _is_by_id(self, given: pd.Index) -> bool:
        return any(
            k in given.names or (_find(given, ids) >= 0).all() for k, ids in self.ids.items()
        )

    def _describe(self, flags: Mask) -> str:
        """Name the first of these rows, for a message."""
        who = first(self.index if self.customers is None else self.customers.ids, flags)
        if pd.isna(who) is True:
            return f"the row {first(self.index, flags)!r}, which has no ID to be matched by"
        return repr(who)


def labels_in(table: pd.DataFrame, key: Hashable) -> pd.Index:
    """Return a column, or a level of the index."""
    if key in table.columns:
        return pd.Index(table[key].array, name=key, tupleize_cols=False)
    return table.index.get_level_values(key)


def take(values: pd.Series, rows: Indices) -> ExtensionArray:
    """Return the values at these positions, with a blank for each that was not found."""
    return values.reset_index(drop=True).reindex(rows).array


def first(labels: pd.Index, flags: Mask) -> object:
    return labels[flags][:1].tolist()[0]


def numbers_the_rows(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def is_unlabelled(index: pd.Index) -> bool:
    return index.name is None and _are_equal(index, pd.RangeIndex(len(index)))


def spell(labels: pd.Index) -> NDArray[np.object_]:
    """Spell 7, 7.0 and "7" alike. Blanks stay blank. The draws of stored plans rest on this."""
    if labels.nlevels > 1:
        return np.array([*map(str, labels.tolist())], dtype=object)
    text = [v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in labels.tolist()]
    spelt = np.array([label(v) if v.endswith(".0") else v for v in text], dtype=object)
    spelt[labels.isna()] = None
    return spelt


def _are_equal(one: pd.Index, other: pd.Index) -> bool:
    if one.dtype == other.dtype or len(one) != len(other):
        return one.equals(other)
    return one.astype(object).equals(other.astype(object))  # or nullable and plain types differ


def _pairs_off(rows: Indices, n_given: int) -> bool:
    """Tell a match that uses all the rows of both once. That is no accident, as an overlap is."""
    return np.array_equal(np.sort(rows), np.arange(n_given))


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
        known, loose = _as_written(given), _as_written(wanted)
        is_clear = ~loose.duplicated(keep=False) | wanted.duplicated(keep=False)
        rows = np.where((rows == _ABSENT) & is_clear, _look_up(known, loose), rows)
    return np.where(wanted.to_flat_index().isna(), _ABSENT, rows)


def _look_up(given: pd.Index, wanted: pd.Index) -> Indices:
    is_first = ~given.duplicated()
    places = np.where(given.duplicated(keep=False), _SEVERAL, np.arange(len(given)))[is_first]
    return np.append(places, _ABSENT)[given[is_first].get_indexer(wanted)]


def _as_written(index: pd.Index) -> pd.Index:
    """Drop what a CSV changes: it turns "007" into 7, and ours puts an apostrophe before "=a"."""
    if index.nlevels > 1:
        levels = map(index.get_level_values, range(index.nlevels))
        return pd.MultiIndex.from_arrays([*map(_as_written, levels)])
    text = pd.Series(spell(index), dtype=object).fillna("").str.strip()
    text = text.str.replace(r"^'(?=\s*[-=+@])", "", regex=True)
    return pd.Index(text.str.replace(r"^\+?0*(\d+)$", r"\1", regex=True), dtype=object)
