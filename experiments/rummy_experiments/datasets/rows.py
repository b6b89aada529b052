"""Chooses a source's decisions and labels them, one block of games at a time."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rummy_agents.evaluation import move_values, outside_training
from rummy_env import DROP, InputError, Status, layout
from rummy_env.cards import ACTION_COUNT, HAND_SIZE
from rummy_env.checks import between, flag, one_of, typed, whole_number
from rummy_env.errors import InputWarning
from rummy_env.files import printable, quote, suggest
from rummy_env.logs import Decisions, decisions_of
from rummy_env.lowlevel import Array
from rummy_env.render import counted
from rummy_experiments.logs.sources import Sitting, Source
from rummy_experiments.reviews.house_rules import other_rules

MOVES_IN_A_BLOCK = 4096  # each takes about 20 kB while its block is made
Arrays = dict[str, Array]
Game = tuple[int, list[Sitting]]  # its number, and its one deal or all of its match


@dataclass
class Dataset:
    """The fields are the arguments of `dataset`. The counts are filled in as `blocks` goes."""

    source: Source
    values: bool = False
    drops: bool = False
    player: str | Sequence[str] = ()
    part: str | None = None
    test_share: float = 0.1
    seed: int = 0
    hints: bool = True
    history: int = 0
    progress: Callable[[int, int, str], None] = lambda done, total, doing: None

    def __post_init__(self) -> None:
        self.values = flag("values", self.values) | flag("drops", self.drops)
        listed = [self.player] if isinstance(self.player, str) else self.player
        self.player = typed("player", listed, list[str])
        self.part = self.part if self.part is None else one_of("part", self.part, ("train", "test"))
        self.test_share = typed("test_share", self.test_share, Annotated[float, between(0, 1)])
        self.seed = whole_number("seed", self.seed, 0)
        self.spec = layout.spec(flag("hints", self.hints), self.history)
        self.counts = {"decisions": 0, "games": 0, "refused": 0}
        self.left_out: Counter[str] = Counter()  # moves, by the reason

    def blocks(self) -> Iterator[Arrays]:
        """No block is empty, and no game is divided between two."""
        if self.values and (untrained := outside_training(self.source.usual_rules)):
            raise InputError(f"{untrained} So no move can be labelled with its value.")
        if doubt := other_rules(self.source):
            if self.values:
                raise InputError(f"No move can be labelled with its value, because {doubt}")
            warnings.warn(f"The observations may be wrong, because {doubt}", InputWarning, 3)
        for games in self._batches():
            if block := self._block(games):
                self.counts["decisions"] += len(block["action"])
                self.counts["games"] += len(np.unique(block["game"]))
                yield block
        if not self.counts["decisions"]:
            raise InputError(
                f"{printable(self.source.path)} has no decision of the kind that was asked for. "
                "A log must give the player's hand in its 'deal' row, and their draws."
            )

    def _batches(self) -> Iterator[list[Game]]:
        batch, moves = [], 0
        for game in self._games():
            batch.append(game)
            moves += sum(len(each.deal.moves) for each in game[1])
            if moves >= MOVES_IN_A_BLOCK:
                yield batch
                batch, moves = [], 0
        if batch:
            yield batch

    def _games(self) -> Iterator[Game]:
        """A log's games are numbered as a tournament's are: each deal, or each match, from 0."""
        source, number, first_refusal, names = self.source, 0, None, set[str]()
        for block in range(source.blocks):
            self.progress(block, source.blocks, "Replaying")
            for game in source.games(block):
                deals, refusals, _ = source.check(game)
                sittings = game.sittings(deals)
                names.update(*(each.players for each in sittings))
                self.counts["refused"] += len(refusals)
                first_refusal = first_refusal or next(iter(refusals), None)
                units = [sittings] if source.usual_rules.match else [[each] for each in sittings]
                for unit in filter(None, units):
                    yield number, unit
                    number += 1
        if first_refusal:
            games = f"{counted(self.counts['refused'], 'game')} of {printable(source.path)}"
            refused = f"{games} cannot have happened, or did not end. The first is {first_refusal}"
            if not number:
                raise InputError(refused)
            warnings.warn(refused, InputWarning, 5)
        check_players(self.player, names)

    def _block(self, games: Sequence[Game]) -> Arrays | None:
        seats = [row for game in games for row in self._seats(*game)]
        by_seat = {name: np.array([row[name] for row in seats]) for name in seats[0]}
        decisions = decisions_of([each.deal for _, sittings in games for each in sittings])
        places = np.flatnonzero(by_seat["seat"] == 0)[decisions.deal] + decisions.seat
        found = {name: column[places] for name, column in by_seat.items()}
        is_wanted = np.isin(found["player"], self.player or found["player"])
        if self.part:
            is_wanted &= found["is_test"] == (self.part == "test")
        if not len(rows := self._usable(decisions, is_wanted, found.pop("hand_given"))):
            return None
        observations, masks = decisions.observe(rows, self.hints, self.history)
        block = {
            "observation": observations,
            "action_mask": masks,
            "action": decisions.action[rows],
            **{name: column[rows] for name, column in found.items()},
            "hands": _marked(decisions.hands(rows), self.spec.fields(observations)),
            "helped": decisions.is_helped[rows],
            "row": decisions.row[rows],
        }
        if self.values:
            block["move_values"] = values = move_values(observations, masks).astype(np.float32)
        if self.drops:
            block["drop_value"] = values[:, DROP]
            block["play_value"] = np.nanmax(np.delete(values, DROP, axis=1), axis=1)
        return block

    def _seats(self, number: int, sittings: Sequence[Sitting]) -> Iterator[dict[str, object]]:
        """For each seat of each deal, what all of its decisions share."""
        first, winners = sittings[0].deal, sittings[-1].deal.match_winners
        payoffs = np.array([each.deal.payoffs for each in sittings], float)  # NaN for None
        totals = payoffs.sum(axis=0) + (np.nan if first.rules.match and winners is None else 0)
        # Every copy of a deal shows these two cards, whichever hands its log hides.
        key = f"{self.seed} {first.cut_card} {first.first_open}".encode()
        draw = int.from_bytes(hashlib.blake2b(key, digest_size=6).digest()) / 2**48
        for at, (deal, players, shuffle) in enumerate(sittings):
            for seat, player in enumerate(players):
                yield {
                    "seat": seat,
                    "player": player,
                    "game": number,
                    "deal": at,
                    "shuffle": shuffle,
                    "is_test": draw < self.test_share,
                    "payoff": payoffs[at, seat],
                    "game_payoff": totals[seat],
                    "match_won": np.nan if winners is None else float(seat in winners),
                    "hand_given": deal.hand_given[seat],
                }

    def _usable(self, decisions: Decisions, is_wanted: Array, hand_given: Array) -> Array:
        """The rows at which the environment could have asked for the move, and got it."""
        is_action = decisions.in_turn & (decisions.action < ACTION_COUNT)
        legal = decisions.tables["legal"].astype(np.int64)
        conditions = {
            # A hand that is traced back from a `show` row would be only one that was not dropped.
            "hand_unknown": hand_given & decisions.is_known,
            "made_by_server": decisions.is_chosen,
            "not_an_action": is_action & (legal >> decisions.action & 1 == 1),
            "history_unknown": decisions.is_orderly if self.history else np.True_,
        }
        for reason, holds in conditions.items():
            self.left_out[reason] += int((is_wanted & ~holds).sum())
            is_wanted = is_wanted & holds
        return np.flatnonzero(is_wanted & (legal >> DROP & 1 == 1) if self.drops else is_wanted)


def _marked(hands: Array, seen: Array) -> Array:
    """The hands, with -1 throughout each of which a card is unknown."""
    is_dealt_in = ~np.isin(seen["status"], (Status.EMPTY, Status.ELIMINATED))
    sizes = HAND_SIZE + seen["turns"] - seen["threw"].sum(axis=2)
    hands[is_dealt_in & (hands.sum(axis=2) < sizes)] = -1
    return hands


def check_players(wanted: Collection[str], names: Collection[str]) -> None:
    for name in wanted:
        if name not in names:
            raise InputError(f"The games have no player {quote(name)}.{suggest(name, names)}")
