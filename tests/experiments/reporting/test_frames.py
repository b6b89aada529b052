"""Standings and reviews display well in a notebook, and are still plain data frames."""

import copy
import gc
import pickle
import weakref
from dataclasses import replace

import polars as pl
import pytest
from IPython.core.formatters import HTMLFormatter
from markupsafe import escape
from polars.testing import assert_frame_equal

from rummy_agents import load
from rummy_env.errors import InputWarning
from rummy_experiments import review, tournament
from rummy_experiments.reporting.notebooks import displayed
from support import SAMPLES
from support.displays import MARKUP, Shown


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    out = tmp_path_factory.mktemp("cup")
    named = replace(load("mindist"), label=MARKUP)
    return out, tournament(named, "minscore", deals=10, out=out)


@pytest.fixture(scope="module")
def moves(cup):
    return review(cup[0])


def ours():
    return displayed(pl.DataFrame({"a": [2, 1]}), lambda frame: "ours")


def test_the_standings_show_points_with_their_intervals(cup):
    standings = cup[1]
    assert [row[1:3] for row in Shown(standings).rows[1:3]] == [
        [agent, f"{points:+.2f} ± {width:.2f}"]
        for agent, points, width in standings.select("agent", "points_per_deal", "ci95").rows()
    ]
    assert MARKUP in standings["agent"]


def test_the_standings_show_more_rows_than_polars_would():
    names = [f"random:label=r{number}" for number in range(12)]
    standings = tournament(names, deals=1, max_turns=1)
    assert [row[1] for row in Shown(standings).rows[1:13]] == standings["agent"].to_list()


def test_a_review_shows_each_players_costliest_move_with_the_whole_hand(moves):
    html = moves._repr_html_()
    for player in (MARKUP, "minscore"):
        own = moves.filter(player=player).sort("points_lost", descending=True, maintain_order=True)
        worst = own.row(0, named=True)
        part = Shown(html.split(f"The costliest moves of {escape(player)}")[1])
        hand = worst["hand"].split()
        assert sorted(part.cards[: len(hand)]) == sorted(hand)
        assert part.rows[1][0] == worst["game"]
        assert part.rows[1][-2:] == [f"{worst['points_lost']:.1f}", worst["why"]]


def test_a_reviews_players_show_their_errors(cup):
    players = review(cup[0], table="players")
    first, shown = players.row(0, named=True), Shown(players)
    assert shown.rows[1][0] == first["player"] and len(shown.rows) == 3
    assert shown.rows[1][2].startswith(f"{first['error_per_deal']:.1f} ")


def test_refusals_and_mismatches_are_shown_in_full(tmp_path):
    log = (SAMPLES / "log-v1.csv").read_text().replace("score,64", "score,999")
    (tmp_path / "log.csv").write_text(log + "<i>g2</i>,north,draw,\n")
    with pytest.warns(InputWarning):
        refused, odd = (review(tmp_path / "log.csv", table=t) for t in ("refused", "mismatches"))
    assert Shown(refused).rows[1] == list(map(str, refused.row(0)))
    assert Shown(odd).rows[1][2:4] == ["south", "999"]


def test_results_are_plain_frames_that_pickle_and_compare_as_any(cup, moves):
    for frame in (cup[1], moves):
        assert type(frame) is pl.DataFrame
        stored = pickle.dumps(frame)
        assert b"rummy" not in stored
        assert_frame_equal(pickle.loads(stored), frame)


@pytest.mark.parametrize(
    "derive",
    [
        *(copy.copy, copy.deepcopy, pl.DataFrame, pl.DataFrame.clone, pl.DataFrame.clear),
        lambda frame: pickle.loads(pickle.dumps(frame)),
        lambda frame: frame.head(1),
        lambda frame: frame[1:],
        lambda frame: frame * 2,
        lambda frame: frame.sort("a"),
        lambda frame: frame.filter(a=1),
        lambda frame: pl.concat([frame, frame]),
    ],
)
def test_a_derived_frame_displays_as_polars_has_it(derive):
    frame, show = ours(), HTMLFormatter()
    derived = derive(frame)
    assert show(derived) == pl.DataFrame._repr_html_(derived)
    assert show(frame) == "ours"


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.__setitem__((0, "a"), 5),
        lambda frame: frame.extend(frame.clone()),
        lambda frame: frame.vstack(frame.clone(), in_place=True),
        lambda frame: frame.insert_column(0, pl.Series("b", [3, 4])),
        lambda frame: frame.replace_column(0, pl.Series("a", [2.0, 1.0])),
        lambda frame: frame.drop_in_place("a"),
        lambda frame: setattr(frame, "columns", ["b"]),
    ],
)
def test_a_frame_that_was_changed_in_place_displays_as_polars_has_it(change):
    frame = ours()
    change(frame)
    assert HTMLFormatter()(frame) == pl.DataFrame._repr_html_(frame)


def test_a_frame_is_freed_without_the_collector_and_can_be_shown_without_a_name():
    gc.disable()
    try:
        left = weakref.ref(ours())()
    finally:
        gc.enable()
    assert left is None
    show = ours()._repr_html_
    assert show() == "ours"
