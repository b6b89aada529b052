"""`rummy hand`."""

from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli.common import (
    ColumnChoices,
    Json,
    Players,
    RulesName,
    Settings,
    note,
    print_json,
    stdout_for_data,
    typed_rules,
)
from rummy_experiments.cli.errors import fail


def command(
    cards: Annotated[
        list[str] | None,
        typer.Argument(help='13 or 14 cards. Bars mark your own groups: "4S 5S 6S | 8S 8H 8D | …"'),
    ] = None,
    wild: Annotated[
        str | None, typer.Option(metavar="RANK|CARD", help="The wild rank (7) or cut card (7D).")
    ] = None,
    taken: Annotated[
        str | None,
        typer.Option(metavar="CARD", help="Of 14 cards, the one taken from the open deck."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Judge a file with columns hand and wild.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Where to write the verdicts on --file.")
    ] = None,
    columns: ColumnChoices = None,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Judge a hand: validity, best arrangement, points, distance, outs and discards."""
    from rummy_env.files import atomic_path, check_results, printable
    from rummy_env.render import counted
    from rummy_env.text import make_rules
    from rummy_experiments.hand.batch import judge_file, write_verdicts
    from rummy_experiments.hand.verdict import judge, verdict_fields, verdict_text
    from rummy_experiments.sheets.columns import Columns
    from rummy_experiments.sheets.writing import RowWriter, as_object

    fields = typed_rules(players, rules, settings)
    # Until the user says what table it is, allow whatever cards any table could deal.
    table_named = fields.keys() & {"players", "decks", "preset"}
    game = make_rules({} if table_named else {"decks": 2, "jokers_per_deck": 2}, fields)
    if file is None:
        if not cards:
            fail('Give the cards, as in: rummy hand "4S 5S 6S …" --wild 7, or a --file.')
        if wild is None:
            fail("Say what is wild: --wild 7 for a rank, or --wild 7D for the cut card.")
        if out is not None or columns:
            fail("--out and --column go with --file.")
        verdict = judge(" ".join(cards), wild, game, taken)
        if as_json:
            print_json(verdict_fields(verdict))
        else:
            print(verdict_text(verdict))
        return

    if cards or taken:
        fail("--file takes its cards from the file: give no cards and no --taken.")
    check_results([(out, "CSV")], [file, rules])
    required, optional = (["hand"], ["wild"]) if wild else (["hand", "wild"], [])
    wanted = Columns(required, optional, columns or ())
    rows = judge_file(file, wild, game, wanted)
    if out is not None:
        with atomic_path(out) as new, new.open("w", encoding="utf-8", newline="") as stream:
            count = write_verdicts(rows, RowWriter(stream, out))
        note(f"Wrote {counted(count, 'row')} to {printable(out)}.")
        if as_json:
            print_json({"rows": count, "out": out})
    elif as_json:
        hands = [ours | {"other": as_object(headings, texts)} for ours, headings, texts in rows]
        print_json({"hands": hands})
    else:
        write_verdicts(rows, RowWriter(stdout_for_data()))
    note("\n".join(wanted.report.sentences()))
