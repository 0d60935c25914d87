"""How an ensemble looks in a notebook: scikit-learn's diagram, then its members and weights."""

from collections.abc import Callable
from html import escape

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from hetens._members.parts import is_fitted
from hetens._stored.state import Estimator
from hetens._utils.wrappers import steps
from hetens.pool import LabelEncodedClassifier, NativeBooster, TunedClassifier

_SCORES = {
    "roc_auc": ("AUC", "{:.4f}"),
    "log_loss": ("Log loss", "{:.4f}"),
    "fit_time": ("Fit time", "{:.1f} s"),
}
# Styles are inline, which an untrusted notebook keeps. Text takes the page's own colour, and the
# bar's shows on both light and dark.
_LEFT = "text-align: left; padding: 0.25em 0.7em"
_RIGHT = "text-align: right; padding: 0.25em 0.7em; white-space: nowrap"
_BAR = "display: inline-block; height: 0.75em; margin-left: 0.6em; background-color: #4c8fd6"
_BAR_EMS = 5


class MembersDisplayMixin(Estimator):
    """Add the table of members to both of the methods through which notebooks ask for HTML."""

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_  # an AttributeError under set_config(display="text")
        return lambda: diagram() + members_html(self)

    def _repr_mimebundle_(self, **kwargs: object) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**kwargs)
        if "text/html" in bundle:
            bundle["text/html"] += members_html(self)
        return bundle


def members_html(ensemble: BaseEstimator) -> str:
    """Return a table of the members, the heaviest first; nothing for an unfitted ensemble."""
    if not is_fitted(ensemble):
        return ""
    summary = ensemble.summary().sort_values(["weight", "roc_auc"], ascending=False)
    scores = {name: style for name, style in _SCORES.items() if summary[name].gt(0).any()}
    titles = ["Member", "Model"] + ([] if ensemble.weights_ is None else ["Weight"])
    header = "".join(_cell(title, _LEFT, "th") for title in titles)
    header += "".join(_cell(title, _RIGHT, "th") for title, _ in scores.values())
    rows = []
    for name, member in summary.iterrows():
        model = _model_name(ensemble.pool_.models[name][0])
        cells = [_cell(escape(text), _LEFT) for text in (str(name), model)]
        if ensemble.weights_ is not None:
            cells.append(_weight_cell(member["weight"], summary["weight"].max()))
        for score, (_, template) in scores.items():
            cells.append(_cell("" if pd.isna(member[score]) else template.format(member[score])))
        rows.append(
            f'<tr style="opacity: {1 if member["selected"] else 0.6}">{"".join(cells)}</tr>'
        )
    failures = "".join(
        f"<details><summary>{escape(name)} failed, and was dropped</summary>"
        f'<pre style="white-space: pre-wrap">{escape(cause)}</pre></details>'
        for name, cause in ensemble.failed_members_.items()
    )
    skipped = ", ".join(ensemble.skipped_members_)
    notes = failures + (f"<p>No time was left for {escape(skipped)}.</p>" if skipped else "")
    return (
        '<div class="hetens-members">'
        f'<p style="margin: 0.7em 0 0.3em">{escape(_headline(ensemble))}</p>'
        '<div style="max-height: 30em; overflow: auto">'
        '<table class="dataframe" style="margin: 0; border-collapse: collapse">'
        f'<caption style="{_LEFT}; caption-side: bottom; color: inherit; opacity: 0.6">'
        "Scores are each member's own, on held-out rows, before calibration.</caption>"
        f"<thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
        f"{notes}</div>"
    )


def _headline(ensemble: BaseEstimator) -> str:
    selector, support = type(ensemble.selector_).__name__, ensemble.support_
    members = f"{len(support)} member{'s' * (len(support) > 1)}"
    if ensemble.weights_ is None:
        return f"{selector} combines {members} in a model of its own, without weights."
    if ensemble.pool_.held_out is None:
        return f"Pruned to the {members} that {selector} selected."
    return f"{selector} selected {support.sum()} of {members}."


def _model_name(model: BaseEstimator) -> str:
    """Name the classifier that does the work, inside whatever wraps it."""
    model = steps(model)[-1]
    if isinstance(model, FrozenEstimator | LabelEncodedClassifier | TunedClassifier):
        return _model_name(model.estimator)
    return type(model.booster if isinstance(model, NativeBooster) else model).__name__


def _weight_cell(weight: float, largest: float) -> str:
    bar = f'<span style="{_BAR}; width: {_BAR_EMS * weight / largest:.2f}em"></span>'
    return _cell(f"{weight:.3f}{bar}", f"{_LEFT}; white-space: nowrap")


def _cell(content: str, style: str = _RIGHT, tag: str = "td") -> str:
    return f'<{tag} style="{style}">{content}</{tag}>'
