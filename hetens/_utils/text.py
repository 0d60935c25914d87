"""Show tables in a terminal, a notebook or a spreadsheet, with the user's text as text."""

import csv
from html import escape

import pandas as pd

_NUMBER = "{:.3f}".format


def as_text(notes: list[str], tables: dict[str, pd.DataFrame]) -> str:
    blocks = [f"{title}\n{t.to_string(float_format=_NUMBER)}" for title, t in tables.items()]
    return "\n\n".join(["\n".join(notes), *blocks])


def as_html(notes: list[str], tables: dict[str, pd.DataFrame]) -> str:
    return html_page(notes, {title: html_table(table) for title, table in tables.items()})


def html_table(table: pd.DataFrame | None) -> str:
    return "" if table is None else table.to_html(float_format=_NUMBER, border=0)


def html_page(notes: list[str], sections: dict[str, str]) -> str:
    """Join notes, which are text, and sections, which are HTML."""
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    blocks = "".join(f"<h4>{title}</h4>{section}" for title, section in sections.items())
    # These classes keep Jupyter from reading a name such as $x$ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><ul>{items}</ul>{blocks}</div>'


def write_csv(table: pd.DataFrame, path_or_buf: object, **options: object) -> str | None:
    """Quote text, and put an apostrophe before any that a spreadsheet would run as a formula."""
    table = table.map(_disarm).rename(index=_disarm, columns=_disarm)
    table = table.rename_axis(index=[_disarm(name) for name in table.index.names])
    return table.to_csv(path_or_buf, **{"quoting": csv.QUOTE_NONNUMERIC} | options)


def _disarm(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
