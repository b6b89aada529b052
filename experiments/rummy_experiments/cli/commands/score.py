"""`rummy score`."""

from typing import Annotated

import typer

from rummy_experiments import lasting_imports
from rummy_experiments.cli.common import Cluster, Files, Json, note, print_json, progress
from rummy_experiments.cli.errors import fail


def command(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Such as ppo, run/policy.onnx or my_bot.py:MyBot."),
    ],
    quick: Annotated[
        bool, typer.Option("--quick", help="Only each task's first shuffles: wide intervals, soon.")
    ] = False,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            metavar="NAME[=PATTERN]",
            help="The agents, or those whose names match, are training runs of one method: give "
            "an interval over their seeds too. Repeatable.",
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option("--task", help="Only two-players, six-players, online or pool. Repeatable."),
    ] = None,
    suite: Annotated[
        str, typer.Option(help="suite-v1 plays games; positions-v1 is an exam of 1,000 moves.")
    ] = "suite-v1",
    workers: Annotated[
        int | None, typer.Option(min=1, help="Local processes. Default: one a core, up to 16.")
    ] = None,
    cluster: Cluster = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Keep the scores and games. The same command resumes."),
    ] = None,
    move_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="For your agents; 0 is no limit.")
    ] = 30.0,
    files: Files = None,
    as_json: Json = False,
) -> None:
    """Score agents on the standard benchmark, and print a Markdown table to cite."""
    with lasting_imports():
        from rummy_env.files import quote
        from rummy_experiments.scoring.play import play_suite
        from rummy_experiments.scoring.report import markdown
        from rummy_experiments.tournaments.play import AgentFailedError

    patterns: dict[str, str] = {}
    for typed in methods or ():
        name, _, pattern = typed.partition("=")
        if not name.strip() or name in patterns:
            fail(f"Each --method needs a name of its own, which {quote(typed)} lacks.")
        patterns[name] = pattern or "*"
    settings = quick, tasks, patterns, suite, workers, cluster, out, move_timeout
    try:
        with progress("Starting") as update:
            found = play_suite(agents, *settings, files=files or (), progress=update)
    except AgentFailedError as failure:
        failure.repeat = "The same command repeats it. An agent that fails gets no score."
        raise
    if as_json:
        print_json(found)
    else:
        print(markdown(found))
    if not methods and sum(".onnx" in agent.lower() for agent in agents) > 1:
        note("If these are training runs of one method, --method NAME gives its interval too.")
