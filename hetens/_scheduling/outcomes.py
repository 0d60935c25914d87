"""Gather what a member's jobs have produced: its held-out scores, and the models that predict."""

from typing import NamedTuple, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from hetens._members.views import Parts, put_together, take_apart
from hetens._scheduling.jobs import Step
from hetens._scheduling.schedule import Progress, Schedule
from hetens._utils.types import Floats


class Outcome(NamedTuple):
    """A member that can predict. It has ``fold_preprocessors`` if it went without its refit."""

    scores: Floats
    models: list[BaseEstimator]
    seconds: float = 0.0
    fold_preprocessors: list[BaseEstimator] | None = None


def held_out_scores(member: Progress, schedule: Schedule, n_rows: int) -> Floats:
    """Return each row's mean score in the folds that held it out."""
    totals, counts = np.zeros((n_rows, *member.done[0].scores.shape[1:])), np.zeros(n_rows)
    for number, (_, test) in enumerate(schedule.splits):
        totals[test] += member.done[number].scores
        counts[test] += 1
    return (totals.T / np.maximum(counts, 1)).T


def gather(member: Progress, schedule: Schedule, shared: Step | None, n_rows: int) -> Outcome:
    models = [member.done[number].model for number in schedule.kept(member.done)]
    seconds = sum(output.seconds for output in member.done.values())
    outcome = Outcome(held_out_scores(member, schedule, n_rows), models, seconds)
    if len(member.done) == len(schedule.folds):
        return outcome
    own = schedule.transformers(shared, member.done) if shared else []
    return outcome._replace(fold_preprocessors=own)


def behind_views(
    whole: Pipeline, member: Progress, schedule: Schedule, outside: Step | None
) -> list[BaseEstimator]:
    """Return a member's models as pipelines like ``whole``, less a step that stays ``outside``."""
    names = [name for name, _ in cast(Parts, take_apart(whole)).views]
    models = [member.done[number].model for number in schedule.kept(member.done)]
    fitted = [
        schedule.transformers(step, member.done)
        if step and step is not outside
        else [FunctionTransformer()] * len(models)
        for step in member.inputs
    ]
    return [
        put_together(whole, Parts(list(zip(names, views, strict=True)), model))
        for model, *views in zip(models, *fitted, strict=True)
    ]
