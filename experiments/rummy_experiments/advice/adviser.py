"""Values each move of a position by playing it on, until the interval is narrow enough."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from rummy_agents import Agent, load
from rummy_agents.rollouts.api import batches
from rummy_agents.rollouts.playing import BY_STANDING, GROUP, TO_THE_END, Outcomes
from rummy_agents.stats import Ratios
from rummy_agents.values.api import position_parts
from rummy_agents.values.options import PAYOFF
from rummy_agents.values.trained_rules import untrained
from rummy_env import DECLARE, DROP, InputError
from rummy_env.checks import one_of, typed, whole_number
from rummy_env.lowlevel import Array
from rummy_env.positions import FullPosition, Position
from rummy_experiments.advice.answer import OBJECTIVES, Advice, Estimate, advice_from

MOST_ROLLOUTS = 200_000
_GROUPS = 32  # in a batch. One batch is the least, so that its width can be trusted.
_CLEARLY = 1.5  # half-widths: a move that is so far behind is played no further
# A move's tally: its points, wins and matches, and the same less those of the first move.
_POINTS, _WINS, _MATCHES, _GAPS = range(4)


def turns_had(position: Position) -> int:
    """By the seat to move. Refuses a position in which the question of a drop does not arise."""
    if position.has_drawn:
        raise InputError("The seat has already drawn: a drop is decided before the draw.")
    return position.turns


def drop_price(position: Position) -> int | None:
    """The price of dropping now."""
    return position.rules.drop_price(turns_had(position))


class Adviser:
    """The assumptions that all positions of one question share."""

    def __init__(
        self,
        agent: Any = "expert",
        opponents: Any = "expert",
        objective: str = "settlement",
        hidden: str = "inferred",
        precision: float = 1.0,
        max_playouts: int = MOST_ROLLOUTS,
        seed: int = 0,
    ) -> None:
        self.objective = one_of("objective", objective, OBJECTIVES)
        self.hidden = one_of("hidden", hidden, ("inferred", "believed", "uniform"))
        self.precision = typed("The precision", precision, Annotated[float, Meta(gt=0)])
        self.seed = whole_number("The seed", seed, 0)
        self.max_playouts = whole_number("max_playouts", max_playouts, _GROUPS * GROUP)
        self.agents: list[Agent] = [load(agent)]
        self.agents += [] if opponents == agent else [load(opponents)]

    def value(self, position: Position) -> Advice:
        """Stops by the widths alone, so that stopping favours neither playing nor dropping."""
        rules = position.rules
        tallies = self._play(position)
        first = next(iter(tallies.values())).estimate()
        column = _MATCHES if rules.match else _POINTS
        moves = {}
        for action, tally in tallies.items():
            found = tally.estimate()
            values, widths = found.value[:_GAPS], found.half_width[:_GAPS]
            if tally.counts[0] < next(iter(tallies.values())).counts[0]:
                # It met fewer hands, so only its gap to the first move can be compared.
                values = first.value[:_GAPS] + found.value[_GAPS:]
                widths = first.half_width[:_GAPS] + found.half_width[_GAPS:]
            gap = float(found.half_width[_GAPS + column])
            points, wins, matches = values.tolist()
            width, _, match_width = widths.tolist()
            moves[action] = Estimate(points, wins, matches, width, match_width, gap)
        if not position.has_drawn and (price := drop_price(position)) is not None:
            played = moves.get(DROP, Estimate(0, 0, 0, 0, 0, 0))
            moves[DROP] = played._replace(points=-price, win_chance=0, points_ci95=0)
        advice = advice_from(position, moves, next(iter(tallies)))
        advice.update(
            playouts=int(next(iter(tallies.values())).counts[0]),
            objective=self.objective,
            agent=self.agents[0].label,
            opponents=self.agents[-1].label,
            assumptions=[
                *position.assumptions,
                *self._on_hidden_cards(position),
                *self._on_the_match(position),
            ],
        )
        return Advice(**advice)

    def _play(self, position: Position) -> dict[int, Ratios]:
        """All moves meet the same hidden cards. The first is the one that the values favour."""
        rules, payoffs = position.rules, position_parts([position])[1][0, :, PAYOFF]
        payoffs[DECLARE] *= 1e3  # a sure win first, and a sure loss last
        legal = np.argsort(-payoffs, kind="stable")[: np.count_nonzero(~np.isnan(payoffs))]
        actions = [*legal[legal != DROP].tolist(), *[DROP] * (DROP in legal and bool(rules.match))]
        # One freak roll-out moves its group's mean by only a part of the pot.
        jumps = np.array([rules.players * rules.max_points, 1, 1] * 2) / GROUP
        tallies = {action: Ratios(len(jumps), jumps) for action in actions}
        lineup = np.full(rules.players, len(self.agents) - 1)
        lineup[position.seat] = 0
        match = rules.match and (BY_STANDING if len(self.agents) == 1 else TO_THE_END)
        most, column = self.max_playouts // (_GROUPS * GROUP), _MATCHES if rules.match else _POINTS
        how = self.agents, lineup, self._hidden(position), self.seed, most, _GROUPS, match
        for batch in batches(position, actions, *how):
            first = self._by_group(batch[actions[0]])
            for action in actions:
                own = self._by_group(batch[action])
                tallies[action].add(np.hstack([own, own - first]), GROUP)
            widths = []
            for action in [each for each in actions if each != DROP]:
                found = tallies[action].estimate()
                if found.value[_GAPS + column] < -_CLEARLY * found.half_width[_GAPS + column]:
                    actions.remove(action)
                else:
                    widths.append(found.half_width[_POINTS])
            if max(widths) <= self.precision:
                break
        return tallies

    def _by_group(self, on: Outcomes) -> Array:
        points = on.payoff if self.objective == "settlement" else -on.points
        columns = np.column_stack([points, on.won, np.nan_to_num(on.match_won)])
        totals: Array = columns.reshape(_GROUPS, GROUP, -1).sum(axis=1)
        return totals

    def _hidden(self, position: Position) -> str:
        """Inference finds how strong a hand is. A discard also turns on which cards it holds."""
        return "believed" if position.has_drawn and self.hidden == "inferred" else self.hidden

    def _on_the_match(self, position: Position) -> list[str]:
        if not position.rules.match or len(self.agents) > 1:
            return []
        said = "After this deal, the match goes by the chances of equal players."
        return [said, *filter(None, [untrained(position.rules)])]

    def _on_hidden_cards(self, position: Position) -> list[str]:
        if self.hidden == "uniform":
            return ["The hidden cards are uniform, which flatters playing on."]
        if self._hidden(position) == "believed":
            return ["The opponents' past moves are read as if ppo had made them."]
        if isinstance(position, FullPosition) and position.was_reshuffled:
            return ["After a reshuffle, the hidden cards are uniform among those that fit."]
        if self.agents[-1].needs_views:
            return ["The opponents' past moves are read as if expert had made them."]
        return []
