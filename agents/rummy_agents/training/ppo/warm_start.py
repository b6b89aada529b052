"""What a network learns before PPO: an agent's or a log's moves, a critic, or to drop seldom."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, nll_loss

from rummy_agents.training.ppo.actor_critic import ActorCritic, sample_positions
from rummy_agents.training.ppo.dropping import FIRST_DROP_LOGIT
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.ppo.rollout_buffer import collect, masked_log_probs
from rummy_agents.training.ppo.update import batches, descend
from rummy_agents.training.recipe import Recipe
from rummy_agents.training.workers import ProcessGroup
from rummy_env import DRAW_CLOSED, DROP, InputError, Rules
from rummy_env.actions import ACTION_COUNT
from rummy_env.errors import InputWarning
from rummy_env.files import printable, quote, suggest
from rummy_env.logs import LoggedDeal, Refusal, decisions_of
from rummy_env.render import counted

LEARNING_RATE = 4e-3
BATCH = 256
STEPS_BETWEEN_UPDATES = 8
# A little of each target goes to the other legal moves, which leaves PPO something to try.
SMOOTHING = 0.01
CRITIC_ROLLOUTS = 4
MOST_STEPS_TO_LOWER_DROP = 500
# For logs.
MOST_DEALS = 50_000  # more would not be reached within the usual `imitation_steps`
DEALS_AT_ONCE = 512
HELD_OUT, MOST_HELD_OUT = 10, 512  # one deal in so many, up to so many
MOST_EPOCHS, CHECKS = 40, 16

Reporter = Callable[[str, float], None]  # what is going on, and the share of it that is done
# From a log, its rules and its column mapping: each deal, its players' names and its shuffle.
LogReader = Callable[
    [Any, Rules, Any], Iterable[tuple[LoggedDeal, Mapping[str, str], int] | Refusal]
]


def imitate(league: League, seed: int, on_progress: Callable[[float], None]) -> None:
    """Let the league's teacher play in the learner's seat, and learn from each move once."""
    network, recipe, group = league.network, league.recipe, league.group
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    rng, done = np.random.default_rng(seed), 0
    league.allow_drops(False)
    league.reset(seed)
    while done < recipe.imitation_steps:
        examples, answers = [], []
        for _ in range(STEPS_BETWEEN_UPDATES):
            examples.append(league.positions())
            answers.append(league.teachers_moves())
            league.step(answers[-1])
        rows, _, legal, _ = map(torch.cat, zip(*examples, strict=True))
        moves = torch.from_numpy(np.concatenate(answers)).to(network.device)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / recipe.imitation_steps)
        network.train()
        for (batch,) in batches([rows], BATCH, group, rng):
            log_probs = masked_log_probs(network.logits_of(rows[batch]), legal[batch])
            spread = (log_probs.clamp(min=-12) * legal[batch]).sum(1) / legal[batch].sum(1)
            loss = nll_loss(log_probs, moves[batch]) - SMOOTHING * spread.mean()
            descend(loss, optimizer, group)
        network.eval()
        group.share_weights(network)
        done += STEPS_BETWEEN_UPDATES * recipe.tables
        on_progress(min(done / recipe.imitation_steps, 1))


def fit_critic(league: League, seed: int, report: Reporter) -> None:
    """A policy file holds no critic, and a random one would lead a good policy astray."""
    network, rng = league.network, np.random.default_rng(seed)
    assert isinstance(network, CardNetwork)
    optimizer = torch.optim.Adam(network.critic.parameters(), LEARNING_RATE)
    league.reset(seed)
    for done in range(CRITIC_ROLLOUTS):
        steps = collect(league, league.recipe.rollout, gae_lambda=1.0)
        for (batch,) in batches([steps.rows], BATCH, league.group, rng):
            values = network.evaluate(steps.rows[batch], steps.privileged[batch]).values
            descend(mse_loss(values, steps.returns[batch]), optimizer, league.group)
        report("Fitting a critic to the policy", (done + 1) / CRITIC_ROLLOUTS)


def lower_drop_logit(network: ActorCritic) -> None:
    """Make a user's network start as the built-in one does, with the drop far below a draw."""
    sample = sample_positions(network.spec).to(network.device)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE / 4)
    for _ in range(MOST_STEPS_TO_LOWER_DROP):
        logits = network(sample)
        best_draw = logits[:, DRAW_CLOSED:DROP].amax(dim=1).detach()
        excess = (logits[:, DROP] - best_draw - FIRST_DROP_LOGIT).relu().mean()
        if excess < 0.5:
            return
        descend(excess, optimizer, ProcessGroup())


class _Seats(NamedTuple):
    deal: LoggedDeal
    wanted: list[int]  # those whose players are imitated
    shuffle: int


class _Batch(NamedTuple):
    rows: Tensor
    legal: Tensor
    moves: Tensor


def _read_deals(recipe: Recipe, read_log: LogReader) -> list[_Seats]:
    found: list[_Seats] = []
    refusals, names = [], set()
    for each in read_log(recipe.init, recipe.rules_by_table()[0], recipe.log_columns):
        if isinstance(each, Refusal):
            refusals.append(each)
            continue
        deal, reviewed_as, shuffle = each
        players = {seat: reviewed_as.get(deal.names[seat], deal.names[seat]) for seat in deal.seats}
        names |= set(players.values())
        # Hands that are traced back from a `show` row would be only those that were not dropped.
        given = [seat for seat in players if deal.hand_given[seat]]
        wanted = [seat for seat in given if players[seat] in (recipe.log_players or names)]
        if wanted and len(found) < MOST_DEALS:
            found.append(_Seats(deal, wanted, shuffle))
    first = f" The first is {refusals[0]}" if refusals else ""
    games = f"{counted(len(refusals), 'game')} of {printable(recipe.init)}"
    refused = f"{games} cannot have happened, or did not end."
    if not names and refusals:
        raise InputError(refused + first)
    for name in sorted(set(recipe.log_players) - names):
        raise InputError(f"The log has no player {quote(name)}.{suggest(name, names)}")
    if refusals:
        warnings.warn(refused + first, InputWarning, stacklevel=2)
    if len(found) == MOST_DEALS:
        warnings.warn(f"Only the first {MOST_DEALS:,} deals are used.", InputWarning, stacklevel=2)
    return found


def _examples(network: ActorCritic, some: Sequence[_Seats]) -> _Batch:
    """Only the players' own moves, and only those that an agent could have made."""
    decisions, spec = decisions_of([each.deal for each in some]), network.spec
    wanted = np.array([[seat in each.wanted for seat in range(6)] for each in some])
    usable = wanted[decisions.deal, decisions.seat] & decisions.is_known & decisions.in_turn
    usable &= decisions.is_chosen & ~decisions.is_helped
    if spec.history:  # which cannot hold a missed turn, or leaving out of turn
        usable &= decisions.is_orderly
    rows = np.flatnonzero(usable & (decisions.action < ACTION_COUNT))
    seen, masks = np.zeros((0, spec.size), np.int16), np.zeros((0, ACTION_COUNT), np.int8)
    if len(rows):
        seen, masks = decisions.observe(rows, spec.hints, spec.history)
    actions = decisions.action[rows]
    kept = masks[np.arange(len(rows)), actions] != 0
    parts = network.rows(seen[kept]), masks[kept] != 0, actions[kept]
    return _Batch(*(torch.from_numpy(part).to(network.device) for part in parts))


def _loss(network: ActorCritic, examples: _Batch) -> Tensor:
    # Bounded, since the built-in network is sure to declare when it can, and a person is not.
    log_probs = masked_log_probs(network.logits_of(examples.rows), examples.legal).clamp(min=-1000)
    own = log_probs.gather(1, examples.moves[:, None])
    return -(own * (own > -1000)).mean()


def _epoch(
    network: ActorCritic, deals: Sequence[_Seats], rng: np.random.Generator
) -> Iterator[_Batch]:
    """Positions are made anew each time, since a deal is far smaller than they are."""
    for some in np.array_split(rng.permutation(len(deals)), -(-len(deals) // DEALS_AT_ONCE)):
        examples = _examples(network, [deals[at] for at in some])
        order = torch.from_numpy(rng.permutation(len(examples.moves)))
        for batch in order.tensor_split(-(-len(order) // BATCH)) if len(order) else ():
            yield _Batch(*(part[batch] for part in examples))


def _split(deals: list[_Seats], rng: np.random.Generator) -> tuple[list[_Seats], list[_Seats]]:
    """The deals to learn from, and those to test on. No shuffle is in both.

    A tournament plays each shuffle from every seat, so its deals repeat each other's positions.
    """
    shuffles, sizes = np.unique([each.shuffle for each in deals], return_counts=True)
    order = rng.permutation(len(shuffles))
    fits = sizes[order].cumsum() <= min(len(deals) // HELD_OUT, MOST_HELD_OUT)
    spared = set(shuffles[order[fits]].tolist())
    learned = [each for each in deals if each.shuffle not in spared]
    return learned, [each for each in deals if each.shuffle in spared]


def imitate_log(
    network: ActorCritic, recipe: Recipe, read_log: LogReader | None, seed: int, report: Reporter
) -> dict[str, Any]:
    """Keeps the weights that do best on held-out shuffles, and says how often they agree there."""
    if read_log is None:
        raise InputError("To imitate a log from Python, pass read_log=rummy_experiments.read_log.")
    deals, rng = _read_deals(recipe, read_log), np.random.default_rng(seed)
    deals, held_out = _split(deals, rng)
    size = sum(len(batch.moves) for batch in _epoch(network, deals, rng)) if deals else 0
    if not size:
        raise InputError(
            f"{printable(recipe.init)} has no move whose player's hand it gives, or only moves "
            "that a tutor helped with."
        )
    test = _examples(network, held_out) if held_out else None
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05)
    total, done, checks = min(max(recipe.imitation_steps, size), MOST_EPOCHS * size), 0, 0
    least, best = np.inf, None
    while done < total:
        for batch in _epoch(network, deals, rng):
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / total)
            descend(_loss(network.train(), batch), optimizer, ProcessGroup())
            done += len(batch.moves)
            report("Imitating the log", min(done / total, 1))
            if test is not None and len(test.moves) and done * CHECKS // total > checks:
                checks = done * CHECKS // total
                with torch.no_grad():
                    if (loss := float(_loss(network.eval(), test))) < least:
                        least, best = loss, copy.deepcopy(network.state_dict())
            if done >= total:
                break
    network.eval()
    if test is None or best is None:
        return {"decisions": size, "held_out": 0, "agreement": None}
    network.load_state_dict(best)
    with torch.no_grad():
        agrees = masked_log_probs(network.logits_of(test.rows), test.legal).argmax(1) == test.moves
    return {"decisions": size, "held_out": len(agrees), "agreement": float(agrees.float().mean())}
