"""`Tables`: many games stepped at once on the compiled engine."""

import hashlib
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rummy_env import layout
from rummy_env.batch import stepping
from rummy_env.batch.memory import Recycler
from rummy_env.batch.threads import exclusive, run_shared
from rummy_env.cards import ACTION_COUNT, FORFEIT
from rummy_env.checks import as_array, flag, one_of, whole_number, whole_numbers
from rummy_env.engine.dealing import NO_SCRIPT, read_script
from rummy_env.engine.determinize import determinize
from rummy_env.engine.scoring import REWARDS as REWARDS
from rummy_env.engine.standing import StandingLike, checked_standing, write_sheet
from rummy_env.engine.state import MAX_DEAL_ID, Outcome, Phase, Table, rule_set
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.observation.hidden_cards import write_histories
from rummy_env.observation.snapshot import DealResult, Snapshot, read_result
from rummy_env.rules import MAX_SEATS, Rules
from rummy_env.text.rule_files import RulesLike, as_rules
from rummy_env.view import View, make_snapshot, make_view, refusal, table_from

MAX_TABLES = 10_000_000
_NO_SEATS = np.zeros((0, 0), bool)


@dataclass(frozen=True)
class Turn:
    """What a step of `Tables` returns. Each array has a row for each table that was stepped.

    `seat`, `observation` and `action_mask` describe the next decision. The other fields describe
    the deal in which the action was played, even if a new deal has since begun at that table.
    No later step overwrites these arrays.
    """

    seat: Array  # (n,) to move, or -1 at a finished table
    observation: Array  # (n, size)
    action_mask: Array  # (n, 57)
    done: Array  # (n,) this step ended the episode: the deal, or the whole match
    deal_done: Array  # (n,) this step ended a deal
    rewards: Array  # (n, players) zeros until `done`
    points: Array  # (n, players) a penalty shows as soon as its seat leaves
    out: Array  # (n, players) not in the deal: dropped, wrongly declared, forfeited, eliminated
    outcome: Array  # (n,) records with more detail; see docs/environment.md
    _rules: Array = field(repr=False)

    def result(self, index: int) -> DealResult:
        """One row of `outcome`, in readable form."""
        return read_result(self.outcome[index], self._rules[index])


def seed_key(seed: int | None) -> np.uint64:
    """The engine's 64 bits for a seed. Neighbouring seeds share no deals."""
    seed = secrets.randbits(63) if seed is None else whole_number("The seed", seed, 0)
    digest = hashlib.blake2b(hex(seed).encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


class Tables:
    """Many independent tables, which one call steps together.

    The cards of a deal depend only on the seed and the deal's id. If several threads call the
    same `Tables`, they take turns.

    Example:
        >>> tables = rummy_env.Tables(8, {"players": 3})
        >>> turn = tables.reset()
        >>> turn = tables.step(turn.action_mask.argmax(axis=1))
        >>> turn.observation.shape
        (8, 2033)

    Args:
        n: How many tables.
        rules: The rules, given as to `env`, or a list with the rules of each table.
        seed: A whole number from 0, or None for a random seed.
        hints: Whether observations include the solver's results, such as the hand's distance.
        reward: "settlement", "penalty" or "win", as for `env`.
        on_illegal: "raise" refuses the whole step. "forfeit" puts the player out of the deal.
        auto_deal: Whether a finished table starts its next episode in the same step.
        threads: How many threads share a step. Results do not depend on it.
        history: How many of this deal's latest moves an observation lists, in order.
    """

    def __init__(
        self,
        n: int,
        rules: RulesLike | Sequence[RulesLike] = None,
        seed: int | None = 0,
        hints: bool = True,
        reward: str = "settlement",
        *,
        on_illegal: str = "raise",
        auto_deal: bool = True,
        threads: int = 1,
        history: int = 0,
    ) -> None:
        n = whole_number("The number of tables", n, 1, MAX_TABLES)
        self._spec = layout.spec(flag("hints", hints), history)
        self._reward = REWARDS.index(one_of("reward", reward, REWARDS))
        self._forfeits = one_of("on_illegal", on_illegal, ("raise", "forfeit")) == "forfeit"
        self._auto_deal = flag("auto_deal", auto_deal)
        self._threads = whole_number("threads", threads, 1, 1024)
        self._key = seed_key(seed)
        listed = _listed_rules(rules, n)
        self._rules = np.full(n, listed, object)
        distinct = {id(each): each for each in listed}  # quicker than hashing every field
        self._players = max(each.players for each in distinct.values())
        rule_sets = {key: rule_set(each) for key, each in distinct.items()}
        self._tables = np.zeros(n, Table.dtype)
        self._tables["public"]["rules"] = [rule_sets[id(each)] for each in listed]
        self._all = np.arange(n)
        self._recycler = Recycler()
        self._lock = threading.RLock()  # kernels release the GIL
        self._stride = 0  # between one episode's deal id and the next; 0 until the first reset

    def __len__(self) -> int:
        return len(self._tables)

    @exclusive
    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_tables": self._tables.copy()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
        # An unpickled dtype is a new object, which Numba would look up slowly at every call.
        self._tables = np.require(self._tables, requirements=("C", "A", "W")).view(Table.dtype)

    @property
    def hints(self) -> bool:
        """Whether observations carry hints."""
        return self._spec.hints

    @property
    def observation_spec(self) -> layout.ObservationSpec:
        """The `ObservationSpec` that describes the observations."""
        return self._spec

    @property
    def players(self) -> int:
        """The seats at the largest table. It is the width of a turn's arrays by seat."""
        return self._players

    @property
    def deal_ids(self) -> Array:
        """The id of each table's current episode."""
        return self._tables["deal_id"].copy()

    def rules(self, row: int = 0) -> Rules:
        """The rules of one table."""
        rules: Rules = self._rules[whole_number("row", row, 0, len(self) - 1)]
        return rules

    @exclusive
    def reset(
        self,
        deal_ids: ArrayLike | None = None,
        *,
        seed: int | None = None,
        deal: Mapping[str, Any] | None = None,
        standing: StandingLike | None = None,
        rows: ArrayLike | None = None,
    ) -> Turn:
        """Deal new cards at every table, or only at the tables in `rows`.

        By default the deal ids are 0 to n - 1. Each later episode at a table adds the span of
        these ids to its own, so that no deal repeats. With `rows`, a table goes to its next id by
        default, and keeps its seed.

        `deal` scripts the first deal at every table, and every match starts from `standing`.
        """
        self._start(deal_ids, seed, deal, standing, rows)
        return self.observe(rows)

    @exclusive
    def redeal(self, rows: ArrayLike, deal_ids: ArrayLike | None = None) -> Turn:
        """Start new episodes at these tables. By default, they take their next ids."""
        chosen = self._rows(rows)
        self._tables["deal_id"][chosen] = self._next_ids(chosen, deal_ids)
        stepping.deal_rows(self._tables, chosen, *NO_SCRIPT)
        return self.observe(chosen)

    def step(
        self, actions: ArrayLike, rows: ArrayLike | None = None, forfeit: ArrayLike | None = None
    ) -> Turn:
        """Play one action at each table, or at each of `rows`. A refused step changes nothing.

        Where `forfeit` is true the seat is put out of the deal instead. The action is ignored
        there, and at a finished table.
        """
        return self._step(actions, rows, forfeit, _NO_SEATS)

    @exclusive
    def observe(self, rows: ArrayLike | None = None, seats: ArrayLike | None = None) -> Turn:
        """The tables as they stand, seen by the seat to move or by `seats`."""
        chosen = self._rows(rows)
        viewers = None if seats is None else self._seats(chosen, seats)
        return self._advance(chosen, np.full(len(chosen), stepping.NO_MOVE), viewers, 0)

    @exclusive
    def view(self, row: int, seat: int | None = None) -> View:
        """All that a seat knows at one table. By default, it is the seat to move."""
        row = self._row(row)
        rules = self._rules[row]
        if seat is None:
            seat = int(self._tables[row]["public"]["to_move"])
            if seat < 0:
                raise InputError(f"Table {row} is finished and has no seat to move: name one.")
        return make_view(self._tables, row, whole_number("seat", seat, 0, rules.players - 1), rules)

    @exclusive
    def snapshot(self, row: int, after: int | None = None) -> Snapshot:
        """The whole truth about one table, hidden cards included.

        With `after`, an action or FORFEIT, it shows the table as that move would leave it and
        before any next deal. The move is not played.
        """
        copied = self.fork([self._row(row)])
        moves = np.full(1, stepping.NO_MOVE)
        if after is not None:
            moves = copied._moves(copied._all, [after], [after == FORFEIT])
        copied._spec = layout.BASE
        outcome = copied._advance(copied._all, moves, None, stepping.HOLD).outcome[0]
        return make_snapshot(copied._tables, outcome, self.rules(row))

    @exclusive
    def state(self) -> Array:
        """Each table's whole state as an int16 row. It suits centralised critics."""
        self._rows(None)  # refuses tables that have not been dealt
        return stepping.states(self._tables)

    @exclusive
    def hands(self, rows: ArrayLike | None = None, seats: ArrayLike | None = None) -> Array:
        """Every seat's cards, as (n, 6, 53) counts: labels for predicting the hidden hands.

        The rows match those of `observe(rows, seats)`, and so do the seats: 0 is the observer, by
        default the seat to move, and 1 sits next. An empty seat has zeros. A seat that has
        dropped keeps its cards. These are hidden cards, so never give them to a policy as input.
        """
        chosen, public = self._rows(rows), self._tables["public"]
        movers = public["to_move"][chosen].clip(0)  # a finished table is observed by seat 0
        observers = movers if seats is None else self._seats(chosen, seats)
        players, places = public["rules"]["players"][chosen, None], np.arange(MAX_SEATS)
        hands = self._tables["hands"][chosen[:, None], (observers[:, None] + places) % players]
        return np.where((places < players)[..., None], hands, 0).astype(np.int16)

    @exclusive
    def fork(
        self, rows: ArrayLike, *, hidden_from: ArrayLike | None = None, seed: int = 0
    ) -> "Tables":
        """Make independent copies of the tables in `rows`, which may name a table many times.

        A copy plays on exactly as its original would, unless `hidden_from` gives a seat for each
        copy. Then the cards that this seat cannot see are dealt again, uniformly at random from
        `seed`. Call `observe` on the result to get its first turn.
        """
        chosen = self._rows(rows, distinct=False)
        if not len(chosen):
            raise InputError("A fork needs at least one row.")
        forked = object.__new__(type(self))
        vars(forked).update(vars(self), _lock=threading.RLock())
        forked._tables, forked._rules = self._tables.take(chosen), self._rules[chosen]
        forked._all, forked._recycler = np.arange(len(chosen)), Recycler()
        if hidden_from is not None:
            viewers = self._seats(chosen, hidden_from)
            if np.any(forked._tables["public"]["phase"] == Phase.OVER):
                raise InputError("The deal is over, so there is nothing to play on.")
            forked._key, forked._stride = seed_key(seed), len(chosen)
            determinize(forked._tables, forked._key, viewers)
        return forked

    @classmethod
    def from_view(cls, view: View, n: int, seed: int = 0, **options: Any) -> "Tables":
        """Make `n` tables at a view's position, with the hidden cards dealt uniformly at each.

        `options` are those of `Tables`. Call `observe` on the result to get its first turn.
        """
        if not isinstance(view, View):
            raise InputError(f"Expected a View, not {view!r:.60}. See View.from_json.")
        known, seat, rules = table_from(vars(view))
        rows = np.zeros(whole_number("The number of tables", n, 1, MAX_TABLES), np.int64)
        return cls._of(known, rules, **options).fork(rows, hidden_from=rows + seat, seed=seed)

    @exclusive
    def _step(
        self, actions: ArrayLike, rows: ArrayLike | None, forfeit: ArrayLike | None, unhinted: Array
    ) -> Turn:
        chosen = self._rows(rows)
        moves = self._moves(chosen, actions, forfeit)
        return self._advance(chosen, moves, None, self._stride if self._auto_deal else 0, unhinted)

    @exclusive
    def _with_history(self, rows: ArrayLike, observations: Array, length: int) -> Array:
        chosen, short = self._rows(rows), layout.spec(layout.spec_of(observations).hints)
        longer = np.empty((len(chosen), layout.size(short.hints, length)), np.int16)
        longer[:, : short.size] = observations[:, : short.size]
        movers = self._tables["public"]["to_move"][chosen].astype(np.int64)
        if length:
            write_histories(self._tables, chosen, movers, int(length), longer)
        return longer

    @classmethod
    def _of(
        cls, records: Array, rules: RulesLike | Sequence[RulesLike], **options: Any
    ) -> "Tables":
        tables = cls(len(records), rules, **options)
        tables._tables, tables._stride = records, 1
        return tables

    @exclusive
    def _start(
        self,
        deal_ids: ArrayLike | None,
        seed: int | None,
        deal: Mapping[str, Any] | None,
        standing: StandingLike | None,
        rows: ArrayLike | None = None,
    ) -> None:
        """`reset`, without the observations."""
        everywhere = rows is None
        chosen = self._all if everywhere else self._rows(rows)
        ids = self._all if everywhere and deal_ids is None else self._next_ids(chosen, deal_ids)
        key = self._key if seed is None else seed_key(seed)
        opening, script, sheets = None, NO_SCRIPT, self._tables["opening"][chosen]
        if len(chosen) and (deal is not None or standing is not None):
            rules, *others = set(self._rules[chosen])
            if others:
                raise InputError("A scripted deal or a standing needs one set of rules for all.")
            opening = None if standing is None else checked_standing(standing, rules)
            script = script if deal is None else read_script(deal, rules, opening)
        write_sheet(sheets, opening)
        self._tables["deal_id"][chosen], self._tables["opening"][chosen] = ids, sheets
        if everywhere or seed is not None:
            self._tables["seed"][chosen] = key
        stepping.deal_rows(self._tables, chosen, *script)
        if everywhere:
            self._key, self._stride = key, min(int(np.ptp(ids)) + 1, MAX_DEAL_ID)

    def _advance(
        self,
        rows: Array,
        moves: Array,
        viewers: Array | None,
        stride: int,
        unhinted: Array = _NO_SEATS,
    ) -> Turn:
        n, by_seat = len(rows), (len(rows), self._players)
        observations = self._recycler.empty((n, self._spec.size), np.int16)
        masks = np.empty((n, ACTION_COUNT), np.int8)
        outcomes, seats = np.empty(n, Outcome.dtype), np.empty(n, np.int64)
        done, deal_done, out = np.empty(n, bool), np.empty(n, bool), np.empty(by_seat, bool)
        rewards, points = np.empty(by_seat), np.empty(by_seat, np.int64)
        viewers = seats if viewers is None else viewers
        given = self._tables, rows, moves, viewers, self._reward, stride, self._spec.hints
        filled = seats, observations, masks, done, deal_done, rewards, points, out
        run_shared(stepping.step_rows, (*given, unhinted, filled, outcomes), n, self._threads)
        if self._spec.history:
            write_histories(self._tables, rows, viewers, self._spec.history, observations)
        rules = self._rules if rows is self._all else self._rules[rows]
        return Turn(*filled, outcomes.view(Outcome.readable), rules)

    def _moves(self, rows: Array, actions: ArrayLike, forfeit: ArrayLike | None) -> Array:
        given = whole_numbers("actions", actions, len(rows))
        moves = np.zeros(len(rows), np.int64)
        if forfeit is not None:
            forfeits = as_array("forfeit", forfeit)
            if forfeits.dtype != bool or forfeits.shape != moves.shape:
                raise InputError(f"forfeit must be {len(rows)} booleans, one for each action.")
            moves[forfeits] = FORFEIT
        refused = stepping.vet_actions(self._tables, rows, given, moves, self._forfeits)
        if refused >= 0:
            row = int(rows[refused])
            raise InputError(f"Table {row}: {refusal(self.view(row), int(given[refused]))}")
        return moves

    def _rows(self, rows: ArrayLike | None, distinct: bool = True) -> Array:
        if not self._stride:
            raise InputError("The tables have not been dealt: call reset() first.")
        if rows is None:
            return self._all
        chosen = whole_numbers("rows", rows, None, high=len(self) - 1)
        ascending = len(chosen) < 2 or (chosen[1:] > chosen[:-1]).all()
        if distinct and not ascending and len(np.unique(chosen)) < len(chosen):
            raise InputError("rows must not name a table twice.")
        return chosen

    def _row(self, row: int) -> int:
        return whole_number("row", row, 0, len(self._rows(None)) - 1)

    def _seats(self, rows: Array, seats: ArrayLike) -> Array:
        chosen = whole_numbers("seats", seats, len(rows), high=self._players - 1)
        if np.any(chosen >= self._tables["public"]["rules"]["players"][rows]):
            raise InputError("seats names a seat that its table does not have.")
        return chosen

    def _next_ids(self, rows: Array, deal_ids: ArrayLike | None) -> Array:
        if deal_ids is None:
            return np.asarray((self.deal_ids[rows] + self._stride) & MAX_DEAL_ID)
        return whole_numbers("deal_ids", deal_ids, len(rows), high=MAX_DEAL_ID)


def _listed_rules(rules: RulesLike | Sequence[RulesLike], n: int) -> list[Rules]:
    """The rules of each table, or one set for them all."""
    if isinstance(rules, str) or not isinstance(rules, Sequence):
        return [as_rules(rules)]
    if len(rules) != n:
        raise InputError(f"There are {len(rules)} sets of rules for {n} tables.")
    return [as_rules(each) for each in rules]
