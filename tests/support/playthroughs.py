"""What is generated from the game and stored: the docs' observation tables, and playthroughs.

    PYTHONPATH=tests python -m support.playthroughs docs
    PYTHONPATH=tests python -m support.playthroughs playthroughs

New playthroughs mean that a seed, an observation or a reward has changed its meaning. Once a
version is released, that calls for a new environment version instead.
"""

import hashlib
import json
import random
import re
import sys

from rummy_env import Rules, env, format_cards, layout
from rummy_env.cards import CARD_NAMES
from support import ROOT, SAMPLES
from support.play import choose

PAGE = ROOT / "docs" / "environment.md"
PLAYTHROUGHS = SAMPLES / "playthroughs.jsonl"
MOVES = (*CARD_NAMES, "draw", "take", "drop", "declare")

# Rules, reward, and the players' skill and readiness to drop.
GAMES = [
    (Rules(), "settlement", 1, 0),
    (Rules(), "penalty", 0, 0),
    (Rules(players=3, mask_wrong_declarations=False, jokers_per_deck=2), "win", 0.9, 0.1),
    (Rules.preset("online", players=6), "settlement", 0.7, 0.02),
    (Rules(players=4, match="pool101"), "win", 1, 0.1),
    (Rules(players=5, match="pool201", max_turns=2), "win", 1, 0.2),
    (Rules(match="deals2"), "win", 1, 0),
    (Rules(players=3, match="deals3", max_turns=1, max_points=1), "win", 1, 0),
]


def field_table(fields, start):
    rows = ["| field | starts at | shape | values | meaning |", "|---|---|---|---|---|"]
    for field in fields:
        shape = " × ".join(map(str, field.shape)) or "1"
        span = f"{field.low} to {field.high}"
        rows.append(f"| `{field.name}` | {start} | {shape} | {span} | {field.meaning} |")
        start += field.size
    return "\n".join(rows)


def with_current_tables(page):
    base = layout.size(hints=False)
    parts = {
        "sizes": f"It has {base} items, or {layout.size(hints=True)} with hints.",
        "fields": field_table(layout.FIELDS, 0),
        "hints": field_table(layout.HINT_FIELDS, base),
    }
    for name, text in parts.items():
        start, end = f"<!-- generated: {name} -->", "<!-- end -->"
        page, found = re.subn(f"(?s){start}.*?{end}", f"{start}\n{text}\n{end}", page)
        assert found == 1, name
    return page


def playthrough(rules, reward, seed, next_move):
    """What one episode looks like, with digests of all that each seat observes."""
    game = env(Rules.from_dict(rules), reward=reward, end_together=False)
    game.reset(seed=seed)
    dealt, moves, rewards = game.snapshot(), [], {}
    digests = {name: hashlib.sha256() for name in ("observations", "hints", "masks")}
    for mover in game.agent_iter():
        for seen in map(game.observe, game.possible_agents):
            values, base = seen["observation"].astype("<i2"), layout.size(hints=False)
            digests["observations"].update(values[:base].tobytes())
            digests["hints"].update(values[base:].tobytes())
            digests["masks"].update(seen["action_mask"].tobytes())
        seen, paid, terminated, _, _ = game.last()
        if terminated:
            rewards[mover] = paid
        else:
            moves.append(next_move(seen))
        game.step(None if terminated else moves[-1])
    return {
        "rules": rules,
        "reward": reward,
        "seed": seed,
        "hands": [format_cards(hand) for hand in dealt.hands],
        "moves": " ".join(MOVES[move] for move in moves),
        "points": [list(result.points) for result in game.sheet],
        "rewards": rewards,
        **{name: digest.hexdigest()[:16] for name, digest in digests.items()},
    }


def new_playthrough(seed, rules, reward, *manner):
    rng = random.Random(seed)
    return playthrough(
        rules.to_dict(), reward, seed, lambda seen: choose(rng, *seen.values(), *manner)
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["docs"]:
        PAGE.write_text(with_current_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    elif sys.argv[1:] == ["playthroughs"]:
        games = [new_playthrough(seed, *game) for seed, game in enumerate(GAMES)]
        PLAYTHROUGHS.write_text("".join(json.dumps(game) + "\n" for game in games))
    else:
        sys.exit(__doc__)
