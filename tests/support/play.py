"""Seeded rules and players that, between them, reach every corner of the game."""

import numpy as np

from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, layout

CHOICES = {
    "jokers_per_deck": [0, 1, 2],
    "first_drop": [None, 0, 20, 25, 101],
    "middle_drop": [None, 0, 40, 51],
    "max_points": [1, 37, 80, 80, 200],
    "wrong_declaration": [0, 40, 80, 120],
    "scoring": ["one_pure", "two_sequences"],
    "take_open_joker": [True, False],
    "deal_show": [True, False],
    "min_points": [0, 1, 2, 30],
    "mask_wrong_declarations": [True, False],
    "max_turns": [1, 2, 4, 9, 20],
}
MATCHES = ["pool101", "pool101", "pool201", "deals1", "deals2", "deals3"]


def any_rules(rng, players, **fixed):
    fields = {name: rng.choice(values) for name, values in CHOICES.items()}
    fields |= {"players": players, "decks": rng.choice([1, 2]) if players == 2 else 2} | fixed
    return Rules(**fields | {"min_points": min(fields["min_points"], fields["max_points"])})


def any_match(rng, players):
    """Short deals, since a match has many."""
    lengths = {"max_turns": rng.choice([1, 1, 1, 2, 5]), "max_deals": rng.choice([1, 3, 8])}
    return any_rules(rng, players, match=rng.choice(MATCHES), **lengths)


def choose(rng, observation, mask, skill=0.8, drops=0.03):
    """A legal action, which heads for a valid hand with probability `skill`."""
    seen, legal = layout.fields(observation), np.flatnonzero(mask).tolist()
    skilled = rng.random() < skill
    if DRAW_CLOSED in legal:
        if DROP in legal and rng.random() < drops:
            return DROP
        wanted = seen["take_distance"] < seen["distance"] if skilled else rng.random() < 0.2
        return TAKE_OPEN if TAKE_OPEN in legal and wanted else DRAW_CLOSED
    if DECLARE in legal and rng.random() < (skill if seen["distance"] == 0 else drops):
        return DECLARE
    discards = [action for action in legal if action != DECLARE]
    rng.shuffle(discards)
    return min(discards, key=seen["discard_distance"].__getitem__) if skilled else discards[0]


def choose_all(rng, turn, **manner):
    rows = zip(turn.observation, turn.action_mask, strict=True)
    return [choose(rng, *row, **manner) if row[1].any() else 0 for row in rows]


def mixed_rules(rng):
    """For each table size: a long deal, a deal under any rules, and a match."""
    return [
        rules
        for players in range(2, 7)
        for rules in (
            any_rules(rng, players, max_turns=50),
            any_rules(rng, players),
            any_match(rng, players),
        )
    ]


def positions(rng, steps, every, **options):
    """Play at mixed tables, and now and then yield them with their turn."""
    rules = mixed_rules(rng)
    tables = Tables(len(rules), rules, seed=rng.randrange(2**32), **options)
    turn = tables.reset()
    for step in range(steps):
        if step % every == 0:
            yield tables, turn
        forfeit = [rng.random() < 0.004 for _ in rules]
        turn = tables.step(choose_all(rng, turn, skill=0.3, drops=0.015), forfeit=forfeit)


TURN_FIELDS = ("seat", "observation", "action_mask", "done", "deal_done", "rewards", "points")


def assert_same_turn(first, second):
    for name in (*TURN_FIELDS, "out", "outcome"):
        assert np.array_equal(getattr(first, name), getattr(second, name)), name
