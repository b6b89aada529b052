"""Bradley-Terry ratings on the Elo scale, from who finished ahead of whom."""

import numpy as np
import scipy

from rummy_agents.stats import Estimate, Floats, unseen_effect

ELO_PER_LOGIT = 400 / np.log(10)


class Ratings:
    """Pairs are in the order of `np.triu_indices`, and wins are those of a pair's first agent."""

    def __init__(self, agents: int) -> None:
        first, second = np.triu_indices(agents, 1)
        self._design = np.eye(agents)[first] - np.eye(agents)[second]
        self._observations = 0
        self.wins = np.zeros(len(first))
        self.meetings = np.zeros(len(first))
        self._products = np.zeros((len(first), len(first)))

    def add(self, wins: Floats, meetings: Floats) -> None:
        """Take in shuffles, shaped (shuffles, pairs). Each has the same meetings."""
        self._observations += len(wins)
        self.wins += wins.sum(axis=0)
        self.meetings += meetings.sum(axis=0)
        self._products += wins.T @ wins

    def estimate(self) -> Estimate:
        """Ratings that average 0, or NaN if no chain of meetings links all the agents."""
        met = self.meetings > 0
        design, agents, n = self._design[met], self._design.shape[1], self._observations
        if not met.any() or np.linalg.matrix_rank(design) < agents - 1:
            return Estimate(np.full(agents, np.nan), np.full(agents, np.nan))
        # One imagined tie for each pair keeps the rating of an unbeaten agent finite.
        wins, meetings = self.wins[met] + 0.5, self.meetings[met] + 1
        strength = np.zeros(agents)
        for _ in range(200):
            chance = scipy.special.expit(design @ strength)
            information = design.T @ (design * (meetings * chance * (1 - chance))[:, None])
            sensitivity = np.linalg.pinv(information, rcond=1e-12, hermitian=True) @ design.T
            step = sensitivity @ (wins - meetings * chance)
            strength += step / max(1.0, np.abs(step).max())
            if np.abs(step).max() < 1e-10:
                break
        if n < 2:
            return Estimate(ELO_PER_LOGIT * strength, np.full(agents, np.inf))

        # The sandwich estimate: the model's own variance would take games to be independent.
        spread = (self._products - np.outer(self.wins, self.wins) / n)[np.ix_(met, met)]
        spread *= n / (n - 1)
        deviation = np.sqrt(np.maximum(spread.diagonal(), 0) / n)
        least = (
            n * unseen_effect(self.meetings[met] / n, deviation, n) / scipy.special.ndtri(0.975)
        ) ** 2
        np.fill_diagonal(spread, np.maximum(spread.diagonal(), least))
        error = np.sqrt(np.sum((sensitivity @ spread) * sensitivity, axis=1))
        return Estimate(
            ELO_PER_LOGIT * strength, ELO_PER_LOGIT * scipy.special.stdtrit(n - 1, 0.975) * error
        )
