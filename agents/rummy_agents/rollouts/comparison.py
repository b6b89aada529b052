"""Compares the moves of one position by roll-outs, until the intervals are narrow enough."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from rummy_agents.loading import load
from rummy_agents.rollouts.determinization import Hidden, are_believable
from rummy_agents.rollouts.outcomes import BY_STANDING, GROUP, TO_THE_END, Outcomes, batches
from rummy_agents.stats import Ratios
from rummy_agents.values.rules import outside_training
from rummy_env import DROP, Rules
from rummy_env.checks import one_of, typed, whole_number
from rummy_env.lowlevel import Array
from rummy_env.positions import FullPosition, Position
from rummy_env.rules import MAX_HAND_POINTS

MAX_PLAYOUTS = 200_000
_GROUPS = 32  # in a batch. At least one whole batch is played, so that its width can be trusted.
_CLEARLY_BEHIND = 1.5  # in half-widths: a move that is so far behind is played no further
# A move's tally has these four columns, and then the same four less those of the first move.
_POINTS, _PENALTY, _WINS, _MATCHES, _GAPS = range(5)


class MoveEstimate(NamedTuple):
    """A move's means, with the half-widths of their 95% intervals."""

    value: float  # the points or, in a match, the probability of winning it
    ci95: float
    points: float
    points_ci95: float
    win_probability: float
    penalty: float
    gap_ci95: float  # of its value less that of the first move


class Rollouts:
    """Who plays the roll-outs, how the hidden cards are dealt, and when to stop."""

    def __init__(
        self,
        agent: Any,
        opponents: Any,
        hidden: str,
        precision: float,
        max_playouts: int,
        seed: int,
    ) -> None:
        self.hidden = Hidden(one_of("hidden", hidden, ("inferred", "believed", "uniform")))
        self.precision = typed("The precision", precision, Annotated[float, Meta(gt=0)])
        self.seed = whole_number("The seed", seed, 0)
        self.max_playouts = whole_number("max_playouts", max_playouts, _GROUPS * GROUP)
        self.agents = [load(agent), load(opponents)] if opponents != agent else [load(agent)]

    def compare(
        self, position: Position, actions: list[int], counts_winnings: bool
    ) -> tuple[dict[int, MoveEstimate], int]:
        """Each action's estimate, and the number of roll-outs of the first, which is the baseline.

        All actions meet the same hidden cards, so the gaps between them have narrow intervals.
        """
        tallies = self._play(position, list(actions), counts_winnings)
        first, count = tallies[actions[0]].estimate(), tallies[actions[0]].counts[0]
        column, estimates = _MATCHES if position.rules.match else _POINTS, {}
        for action, tally in tallies.items():
            own = tally.estimate()
            means, widths = own.value, own.half_width
            if tally.counts[0] < count:  # it met fewer hands, so only its gap can be compared
                means = first.value[:_GAPS] + own.value[_GAPS:]
                widths = first.half_width[:_GAPS] + own.half_width[_GAPS:]
            estimates[action] = MoveEstimate(
                value=means[column],
                ci95=widths[column],
                points=means[_POINTS],
                points_ci95=widths[_POINTS],
                win_probability=means[_WINS],
                penalty=means[_PENALTY],
                gap_ci95=0.0 if action == actions[0] else own.half_width[_GAPS + column],
            )
        return estimates, int(count)

    def _play(
        self, position: Position, running: list[int], counts_winnings: bool
    ) -> dict[int, Ratios]:
        """It stops by the widths alone, so that stopping favours neither playing nor dropping."""
        rules = position.rules
        # One freak roll-out moves its group's mean by only a part of the pot.
        pot = rules.players * rules.loser_score(MAX_HAND_POINTS, 1, False)
        jumps = np.array([pot, pot, 1, 1] * 2) / GROUP
        tallies = {action: Ratios(len(jumps), jumps) for action in running}
        lineup = np.full(rules.players, len(self.agents) - 1)
        lineup[position.seat] = 0
        match = rules.match and (BY_STANDING if self._stops_with_the_deal(rules) else TO_THE_END)
        most = self.max_playouts // (_GROUPS * GROUP)
        gap = _GAPS + (_MATCHES if rules.match else _POINTS)
        how = self.agents, lineup, self._method(position), self.seed, most, _GROUPS, match
        for batch in batches(position, running, *how):
            first = _by_group(batch[running[0]], counts_winnings)
            for action in running:
                own = _by_group(batch[action], counts_winnings)
                tallies[action].add(np.hstack([own, own - first]), GROUP)
            widths = []
            for action in [each for each in running if each != DROP]:
                found = tallies[action].estimate()
                if found.value[gap] < -_CLEARLY_BEHIND * found.half_width[gap]:
                    running.remove(action)
                else:
                    widths.append(found.half_width[_POINTS])
            if max(widths) <= self.precision:
                break
        return tallies

    def _stops_with_the_deal(self, rules: Rules) -> bool:
        """Match equity is that of equal players, under the rules that it was fitted for."""
        return len(self.agents) == 1 and not outside_training(rules)

    def _method(self, position: Position) -> Hidden:
        """The particle filter finds how strong a hand is, but a discard also turns on its cards."""
        if self.hidden != Hidden.AUTOMATIC:
            return self.hidden
        if position.has_drawn or (isinstance(position, FullPosition) and position.was_reshuffled):
            return Hidden.BELIEF_NETWORK
        can_believe = are_believable(self.agents) and not outside_training(position.rules)
        return Hidden.BELIEF_NETWORK if can_believe else Hidden.PARTICLE_FILTER

    def assumptions(self, position: Position) -> list[str]:
        """What these roll-outs suppose at a position, in sentences."""
        sentences, method = [], self._method(position)
        if method == Hidden.UNIFORM:
            sentences.append("The hidden cards are uniform, which flatters playing on.")
        elif method == Hidden.BELIEF_NETWORK and not are_believable(self.agents[-1:]):
            sentences.append("The opponents' past moves are read as if ppo had made them.")
        elif method == Hidden.PARTICLE_FILTER and self.agents[-1].needs_views:
            sentences.append("The opponents' past moves are read as if expert had made them.")
        if position.rules.match and self._stops_with_the_deal(position.rules):
            sentences.append("After this deal, the match is valued as one between equal players.")
        return sentences


def _by_group(outcomes: Outcomes, counts_winnings: bool) -> Array:
    points = outcomes.payoff if counts_winnings else -outcomes.points
    columns = np.c_[points, outcomes.points, outcomes.won, np.nan_to_num(outcomes.match_won)]
    totals: Array = columns.reshape(_GROUPS, GROUP, -1).sum(axis=1)
    return totals
