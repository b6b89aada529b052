"""`Tables`: batches, rows, copies, threads, and input that must not reach compiled code."""

import copy
import dataclasses
import hashlib
import multiprocessing
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, Ending, Rules, Tables, layout
from support.play import assert_same_turn, choose_all, mixed_rules, positions


def mixed_tables(steps=25, **options):
    *_, (tables, _) = positions(random.Random(0), steps, steps - 1, **options)
    return tables


def test_a_finished_table_pays_and_is_dealt_anew_in_the_same_step():
    tables = Tables(2)
    first = tables.reset()
    turn = tables.step([DROP, DRAW_CLOSED])
    assert (turn.done.tolist(), tables.deal_ids.tolist()) == ([True, False], [2, 1])
    assert turn.rewards[0, first.seat[0]] == -0.25
    assert (turn.points[0, first.seat[0]], turn.out[0, first.seat[0]]) == (20, True)
    assert np.array_equal(turn.observation[:1], Tables(1).reset([2]).observation)


def test_without_auto_deal_a_finished_table_waits_and_pays_once():
    tables = Tables(1, auto_deal=False)
    tables.reset()
    ended, later = tables.step([DROP]), tables.step([DRAW_CLOSED])
    assert (ended.seat[0], ended.done[0], ended.action_mask.any()) == (-1, True, False)
    assert (later.seat[0], later.done[0], later.rewards.any()) == (-1, False, False)
    assert later.result(0).ending == Ending.LAST_PLAYER
    assert tables.redeal([0]).action_mask.any()


def test_a_table_plays_the_same_alone_as_in_a_batch_and_stepping_rows_leaves_others_alone():
    rng, batch = random.Random(0), mixed_tables()
    alone = [batch.fork([row]) for row in range(len(batch))]
    for _ in range(40):
        rows = rng.sample(range(len(batch)), 5)
        actions = choose_all(rng, batch.observe(rows))
        turn = batch.step(actions, rows)
        for index, row in enumerate(rows):
            single = alone[row].step([actions[index]])
            assert np.array_equal(single.observation[0], turn.observation[index])
            assert single.result(0) == turn.result(index)
    assert np.array_equal(batch.state(), np.vstack([table.state() for table in alone]))


def test_returned_arrays_are_never_reused_and_writing_to_them_changes_no_table():
    tables = Tables(3)
    first = tables.reset()
    kept = copy.deepcopy(first)
    second = tables.step([DRAW_CLOSED] * 3)
    assert_same_turn(first, kept)
    before = tables.state()
    public = [field.name for field in dataclasses.fields(second) if field.name[0] != "_"]
    for array in [tables.deal_ids, tables.state(), *(getattr(second, name) for name in public)]:
        array[...] = 0
    assert np.array_equal(tables.state(), before)
    assert tables.deal_ids.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        lambda tables: pickle.loads(pickle.dumps(tables)),
        lambda tables: pickle.loads(pickle.dumps(tables, protocol=5)),
        lambda tables: tables.fork(range(len(tables))),
    ],
    ids=["deepcopy", "pickle", "pickle5", "fork"],
)
def test_a_copy_plays_on_identically_and_independently(duplicate):
    rng, tables = random.Random(0), mixed_tables(reward="penalty")
    copied, turn, played = duplicate(tables), tables.observe(), []
    for _ in range(120):
        actions = choose_all(rng, turn, skill=0.3)
        turn = tables.step(actions)
        played.append((actions, turn))
    assert any(turn.rewards.any() for _, turn in played)
    for actions, turn in played:
        assert_same_turn(copied.step(actions), turn)


def test_state_holds_every_hand_and_the_closed_deck():
    tables = mixed_tables(steps=90)
    seen = tables.observe(seats=[0] * len(tables)).observation[:, : layout.size(hints=False)]
    for row, state in enumerate(tables.state()):
        table = tables.snapshot(row)
        public, hands, closed = np.split(state, [seen.shape[1], seen.shape[1] + 6 * 53])
        assert np.array_equal(public, seen[row])
        held = [tuple(np.repeat(np.arange(53), counts)) for counts in hands.reshape(6, 53)]
        assert held == [*table.hands, *[()] * 4][:6]
        assert closed.tolist() == [*table.closed_deck, *[-1] * 108][:108]


@pytest.mark.parametrize("habit", [TAKE_OPEN, DRAW_CLOSED])
def test_the_longest_deals_end_and_stay_inside_the_observation_space(habit):
    rules = [Rules(players=n, max_turns=100, jokers_per_deck=0) for n in range(2, 7)]
    tables, (low, high) = Tables(5, rules, auto_deal=False), layout.spec().bounds()
    turn = tables.reset()
    for _ in range(6 * 100):
        turn = tables.step(tables.step([habit] * 5).action_mask.argmax(axis=1))
        assert np.all((turn.observation >= low) & (turn.observation <= high))
    for row, each in enumerate(rules):
        assert turn.result(row).ending == Ending.SHOWDOWN
        assert turn.result(row).turns == (100,) * each.players
        assert [event.kind for event in tables.view(row, 0).events].count("discard") == sum(
            turn.result(row).turns
        )


def play_digest(threads):
    rules = mixed_rules(random.Random(0)) * 7
    tables, digest = Tables(len(rules), rules, threads=threads), hashlib.sha256()
    rng, turn = np.random.default_rng(0), tables.reset()
    for _ in range(30):
        turn = tables.step((turn.action_mask * rng.uniform(1, 2, (len(rules), 57))).argmax(axis=1))
        digest.update(turn.observation.tobytes() + turn.rewards.tobytes())
    return digest.hexdigest()


def test_threads_change_no_result():
    assert play_digest(1) == play_digest(2) == play_digest(7)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_threads_work_in_a_worker_whose_parent_has_used_them(method):
    expected = play_digest(3)
    # By its importable name, which a spawned worker needs.
    call = "__import__('env.test_tables').test_tables.play_digest(3)"
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(eval, (call, {})).get(timeout=600) == expected


def test_importing_the_game_loads_no_heavy_library():
    code = "import sys, rummy_env; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"torch", "matplotlib", "typer", "rich", "polars", "rummy_agents", "rummy_experiments"}
    assert "rummy_env" in loaded
    assert not heavy & set(loaded)


def test_every_action_outside_the_mask_is_refused_and_changes_no_table():
    rng = random.Random(0)
    for tables, turn in positions(rng, steps=40, every=13):
        before, good = pickle.dumps(tables), choose_all(rng, turn)
        for row in rng.sample(range(len(tables)), 6):
            for action in np.flatnonzero(turn.action_mask[row] == 0):
                with pytest.raises(ValueError, match=f"Table {row}: .*cannot"):
                    tables.step([*good[:row], action, *good[row + 1 :]])
        assert_same_turn(tables.observe(), pickle.loads(before).observe())
        assert np.array_equal(tables.state(), pickle.loads(before).state())


def test_with_forfeits_an_illegal_action_puts_only_that_seat_out():
    tables = Tables(2, Rules(wrong_declaration=100), on_illegal="forfeit")
    seat = tables.reset().seat[0]
    turn = tables.step([0, DRAW_CLOSED])
    assert (turn.done.tolist(), turn.points[0, seat]) == ([True, False], 100)


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize(
    "actions",
    [
        [53, -1],
        [53, 57],
        [53, 53 + 64],
        [53, 2**32 + 53],
        [53, 2**70],
        np.array([53, 2**64 - 1], np.uint64),
        [53],
        [[53, 53]],
        [[53], [53, 53]],
        53,
        None,
        [53.0, 53.0],
        [True, True],
        ["53", "53"],
        [53, None],
    ],
    ids=repr,
)
def test_what_is_no_action_is_refused(actions, on_illegal):
    tables = Tables(2, on_illegal=on_illegal)
    before = tables.reset()
    with pytest.raises(ValueError, match="action"):
        tables.step(actions)
    assert_same_turn(tables.observe(), before)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64, ">i4"])
def test_actions_of_any_integer_type_and_stride_are_taken(dtype):
    tables = Tables(2)
    tables.reset()
    assert tables.step(np.array([DROP, 0, DROP, 0], dtype)[::2]).done.all()


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("step", ([53],)),
        ("observe", ()),
        ("state", ()),
        ("view", (0,)),
        ("snapshot", (0,)),
        ("fork", ([0],)),
        ("redeal", ([0],)),
    ],
)
def test_nothing_works_before_reset(method, arguments):
    with pytest.raises(ValueError, match="reset"):
        getattr(Tables(1), method)(*arguments)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: Tables(0), "number of tables"),
        (lambda _: Tables(1, 2), "Rules"),
        (lambda _: Tables(2, [Rules()]), "2 tables"),
        (lambda _: Tables(1, seed=-1), "seed"),
        (lambda _: Tables(1, reward="points"), "reward"),
        (lambda _: Tables(1, on_illegal="ignore"), "on_illegal"),
        (lambda _: Tables(1, threads=0), "threads"),
        (lambda tables: tables.reset([1]), "deal_ids"),
        (lambda tables: tables.reset([1, -1]), "deal_ids"),
        (lambda tables: tables.reset(deal={"first": 0}), "one set of rules"),
        (lambda tables: tables.step([53], [2]), "rows"),
        (lambda tables: tables.step([53], [-1]), "rows"),
        (lambda tables: tables.step([53, 53], [1, 1]), "twice"),
        (lambda tables: tables.step([53, 53], [True, False]), "rows"),
        (lambda tables: tables.step([53, 53], forfeit=[True]), "forfeit"),
        (lambda tables: tables.observe([0], [2]), "seat"),
        (lambda tables: tables.view(0, 2), "seat"),
        (lambda tables: tables.view(2), "row"),
        (lambda tables: tables.snapshot(0, after=0), "cannot"),
        (lambda tables: tables.fork([]), "row"),
        (lambda tables: tables.fork([0], hidden_from=[2]), "seat"),
        (lambda tables: Tables.from_view(tables.snapshot(0), 1), "View"),
    ],
)
def test_a_bad_argument_is_refused_by_name(call, cause):
    tables = Tables(2, [Rules(), Rules(players=3)])
    before = tables.reset()
    with pytest.raises(ValueError, match=cause):
        call(tables)
    assert_same_turn(tables.observe(), before)


def test_deal_ids_stay_in_range_however_large_they_start():
    tables = Tables(2)
    tables.reset([5, 2**63 - 1])
    for _ in range(3):
        tables.step([DROP, DROP])
        again = Tables(2)
        assert np.array_equal(
            again.reset(tables.deal_ids).observation, tables.observe().observation
        )


def test_resetting_some_rows_leaves_the_others_alone():
    tables = Tables(3)
    tables.reset()
    before = tables.step([DRAW_CLOSED] * 3).observation
    turn = tables.reset([7], seed=5, rows=[1])
    assert np.array_equal(turn.observation, Tables(1, seed=5).reset([7]).observation)
    assert np.array_equal(tables.observe([0, 2]).observation, before[[0, 2]])
    tables.reset(rows=[2])
    assert tables.deal_ids.tolist() == [0, 7, 5]


def test_the_hands_count_their_seats_as_the_observation_does():
    tables, rng = Tables(5, [Rules(players=n) for n in range(2, 7)]), np.random.default_rng(0)
    turn = tables.reset()
    for _ in range(30):
        turn = tables.step((turn.action_mask * rng.uniform(1, 2, (5, 57))).argmax(axis=1))
        seen, hands = layout.fields(turn.observation), tables.hands()
        assert np.array_equal(hands[:, 0], seen["hand"])
        assert (seen["known"] <= hands)[seen["status"] == 1].all()
        for row, mover in enumerate(turn.seat):
            truth = tables.snapshot(row).hands
            counts = [np.bincount(hand, minlength=53) for hand in truth[mover:] + truth[:mover]]
            assert np.array_equal(hands[row, : row + 2], counts) and not hands[row, row + 2 :].any()
    assert np.array_equal(tables.hands([4, 1], [1, 0])[:, 1], tables.hands([4, 1], [2, 1])[:, 0])
