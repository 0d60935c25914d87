"""Forward selection: the best member, greedy selection, and greedy selection with bagging."""

import numpy as np

from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._search import BaseSearchSelector, Search, beats, first_best


class BestMemberSelector(BaseSearchSelector):
    """The one member with the best score (``"best"``), as a baseline. Ties go to the first.

    Parameters
    ----------
    scoring, pos_label, random_state
        See :class:`BaseSearchSelector`, also for the fitted attributes. Nothing here is random.

    Examples
    --------
    >>> from hetens.selectors import BestMemberSelector
    >>> BestMemberSelector().fit([[0.6, 0.2], [0.4, 0.9]], [0, 1]).weights_
    array([0., 1.])
    """

    def _search(self, search: Search) -> None:
        search.score(np.eye(search.n_members))


class GreedySelector(BaseSearchSelector):
    """Forward selection with replacement (``"greedy"``; Caruana et al., 2004). A baseline.

    Each iteration adds the member that makes the best average, even if that is a step down. The
    best average met on the way is kept.

    Parameters
    ----------
    n_iterations : int, default=25
        The number of members to add, repeats included.
    scoring, pos_label, random_state
        See :class:`BaseSearchSelector`, also for the fitted attributes. Nothing here is random.

    Examples
    --------
    >>> from hetens.selectors import GreedySelector
    >>> P = [[0.1, 0.6, 0.9], [0.6, 0.1, 0.9], [0.5, 0.5, 0.1]]
    >>> GreedySelector().fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5, 0. ])
    """

    def __init__(
        self,
        *,
        n_iterations: int = 25,
        scoring: Scoring = None,
        pos_label: Label | None = None,
        random_state: SeedOrGenerator = None,
    ) -> None:
        super().__init__(scoring=scoring, pos_label=pos_label, random_state=random_state)
        self.n_iterations = n_iterations

    def _check_settings(self) -> None:
        check_count(self.n_iterations, "n_iterations")

    def _search(self, search: Search) -> None:
        additions = np.eye(search.n_members)
        counts = np.zeros(search.n_members)
        for _ in range(self.n_iterations):
            counts[first_best(search.score(counts + additions))] += 1
            search.end_iteration()


class BaggedHillClimbingSelector(BaseSearchSelector):
    """Hill-climbing ensemble selection with bagging (``"hces_bag"``; Caruana et al., 2004).

    Each bag is a bootstrap sample of the members. From its best member, the climb adds whichever
    member improves the average most, with replacement, until none does. The bags' blends are then
    averaged. ``history_`` has an entry per bag, for the best single blend so far; the average of
    the bags may score less on these rows, since it is fitted to them less closely.

    Parameters
    ----------
    n_bags : int, default=25
        The number of samples of the members.
    max_steps : int, default=100
        The most members in one climb, repeats included.
    scoring, pos_label, random_state
        See :class:`BaseSearchSelector`, also for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import BaggedHillClimbingSelector
    >>> P = [[0.1, 0.6, 0.9], [0.6, 0.1, 0.9], [0.5, 0.5, 0.1]]
    >>> BaggedHillClimbingSelector(random_state=0).fit(P, [0, 0, 1]).predict(P[:2])
    array([0, 0])
    """

    def __init__(
        self,
        *,
        n_bags: int = 25,
        max_steps: int = 100,
        scoring: Scoring = None,
        pos_label: Label | None = None,
        random_state: SeedOrGenerator = None,
    ) -> None:
        super().__init__(scoring=scoring, pos_label=pos_label, random_state=random_state)
        self.n_bags = n_bags
        self.max_steps = max_steps

    def _check_settings(self) -> None:
        check_count(self.n_bags, "n_bags")
        check_count(self.max_steps, "max_steps")

    def _search(self, search: Search) -> Floats:
        n_members = search.n_members
        member_scores = search.score(np.eye(n_members))
        total = np.zeros(n_members)
        for _ in range(self.n_bags):
            bag = np.unique(search.rng.integers(n_members, size=n_members))
            total += self._climb(search, bag, member_scores[bag])
            search.end_iteration()
        return total

    def _climb(self, search: Search, bag: Indices, scores: Floats) -> Floats:
        additions = np.eye(search.n_members)[bag]
        counts, height = additions[first_best(scores)], scores.max()
        for _ in range(self.max_steps - 1):
            candidates = counts + additions
            scores = search.score(candidates)
            if not beats(scores.max(), height):
                break
            counts, height = candidates[first_best(scores)], scores.max()
        return counts / counts.sum()
