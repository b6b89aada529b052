"""What the terminal and Markdown say is true of the tournament that was played."""

import re

import pytest

from rummy_experiments import tournament
from rummy_experiments.reporting.figures import measured
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Summary
from support.tournaments import cli, cli_json


def outputs(folder, *arguments):
    """The terminal's text with details, the Markdown and the report without its replays."""
    printed = cli(*arguments, "--details", "--out", folder).stdout
    report = (folder / "report.html").read_text("utf-8").partition("<dialog")[0]
    texts = (printed, (folder / "standings.md").read_text("utf-8"), report)
    return [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("value", "width", "style", "text"),
    [
        (0.55, 0.012, ".1%", "55.0% ± 1.2"),
        (0, 0.522, ".1%", "0.0% (0.0 to 52.2)"),
        (0.9, 0.25, ".1%", "90.0% (65.0 to 100.0)"),
        (0.5, 6, ".1%", "50.0% (0.0 to 100.0)"),
        (1, 0, ".1%", "100.0% ± 0.0"),
        (0.1, 0.3, "+.1%", "+10.0% ± 30.0"),
        (-0.9, 0.3, "+.1%", "-90.0% (-100.0 to -60.0)"),
        (0.5, 6, ".2f", "0.50 ± 6.00"),
        (0, None, ".1%", "0.0%"),
    ],
)
def test_a_rates_interval_stays_within_what_a_rate_can_be(value, width, style, text):
    assert measured(value, width, style) == text


@pytest.mark.parametrize("rules", [(), ("--players", 3, "--set", "match=pool101")])
def test_a_small_run_prints_no_impossible_rate(rules, tmp_path):
    for text in outputs(tmp_path, "mindist", "minscore", "random", "--deals", 5, *rules):
        assert "0.0% (0.0" in text
        for sign, value, width in re.findall(r"([+-]?)([\d.]+)% ± ([\d.]+)", text):
            assert float(value) + float(width) <= 100.1
            assert sign or float(width) <= float(value)


def test_points_when_losing_and_turns_are_never_negative(tmp_path):
    *_, report = outputs(tmp_path, "mindist", "minscore", "--deals", 2)
    habits = report.partition('id="habits"')[2].partition("</table>")[0]
    assert "±" not in habits and "(0.0 to 80.0)" in habits


def test_the_verdict_counts_shuffles_as_the_first_line_does():
    result = cli_json("mindist", "minscore", "--deals", 30)
    needed = result["pairs"][0]["deals_needed"]
    assert result["verdicts"][0].endswith(
        f"about {needed:,} shuffles of the cards would show it, in place of these 30 "
        f"(--deals {needed})."
    )


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (
            ("random", "mindist", "mindist:label=twin"),
            "twin has the best result. twin is better than random. "
            "twin cannot be told apart from mindist by these deals.",
        ),
        (("mindist", "--challenger", "random"), "random is worse than mindist."),
    ],
)
def test_the_report_opens_with_who_is_better(arguments, answer, tmp_path):
    *_, report = outputs(tmp_path, *arguments, "--deals", 30)
    assert f'class="answer">{answer}</p>' in report


def test_a_precision_for_matches_is_a_percentage_like_the_standings():
    match = ("--set", "match=deals2", "--precision", 0.01, "--deals", 3)
    assert cli_json("mindist", "minscore", *match)["verdicts"][-1] == (
        "The shuffles ran out before every agent's share of matches won had an interval of ±1%."
    )


@pytest.mark.parametrize(("challenger", "other"), [("minscore", "mindist"), ("mindist", "expert")])
def test_a_challenger_is_first_shown_against_each_opponent(challenger, other, tmp_path):
    texts = outputs(tmp_path, "random", other, "--challenger", challenger, "--deals", 30)
    rows = tournament(tmp_path, table="rows")
    games = rows.filter(agent=challenger).join(rows.filter(agent=other), on="game")
    lead, total = games["payoff"].mean(), rows.filter(agent=challenger)["payoff"].mean()
    gap = total - rows.filter(agent=other)["payoff"].mean()
    for text in texts:
        tables = text[text.index("Against") :]
        assert re.search(r"[+-]\d+\.\d\d(?= ±)", tables)[0] == f"{lead:+.2f}"
        assert f"{total:+.2f}" in tables and "not a ranking" in text
        assert f"{abs(gap):.2f} ±" not in text


def test_the_replayed_deals_are_the_challengers(tmp_path):
    tournament("mindist", "minscore", challenger="random", players=3, deals=10, out=tmp_path)
    telling = Summary(StoredRun(tmp_path)).extreme_shuffles
    assert telling and all("random" in (row["agent"], row["opponent"]) for row in telling)


@pytest.mark.parametrize(
    ("arguments", "headings"),
    [
        ((), "Head to head"),
        (("--players", 4), "Gap in standings"),
        (("random",), "Head to head | Gap in standings"),
    ],
)
def test_two_figures_for_a_pair_come_only_with_a_warning(arguments, headings, tmp_path):
    texts = outputs(tmp_path, "mindist", "minscore", *arguments, "--deals", 5)
    assert f"| Agent | Opponent | {headings} | Significant at 95% |" in texts[1]
    assert all(("not comparable" in text) == ("|" in headings) for text in texts)


def test_nobody_pays_or_collects_in_a_pool(tmp_path):
    for text in outputs(tmp_path, "mindist", "minscore", "--set", "match=pool201", "--deals", 2):
        assert "no points change hands" in text and "out at 201" in text
        assert not re.search(r"\bpays?\b|Points per deal", text)
