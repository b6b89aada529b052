"""Workers, clusters and interruptions change nothing, and lose nothing."""

import errno
import itertools
import json
import logging
import os
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

from rummy_experiments import tournament
from rummy_experiments.runner import folder as run_folder
from support.tournaments import (
    cli,
    cli_json,
    command_bot,
    contents_of,
    is_gone,
    results_in,
    start,
    wait_until,
)

pytestmark = pytest.mark.slow

# It does all that could make a result depend on the process: it keeps state in its module, uses
# the global generator, and loops over a set of strings. It also waits while the file `hold`
# exists, once the run is under way, so that a test can interrupt it at leisure.
BOT = """
    import os, random, time
    from pathlib import Path
    import rummy_agents
    from helper import DROP_CHANCE

    own = random.Random(0)

    class Bot(rummy_agents.Strategy):
        def choose(self, view):
            hold = Path(os.environ.get("HOLD", "/nonexistent"))
            while hold.exists() and len(list(hold.parent.glob("run/parts/*.rows.*"))) >= 2:
                (hold.parent / f"waiting-{os.getpid()}").touch()
                time.sleep(0.02)
            if 55 in view.legal_actions and own.random() < DROP_CHANCE:
                return 55
            return int(random.choice(list({str(a) for a in view.legal_actions if a != 55})))
"""
HELPER = """
    from pathlib import Path
    DROP_CHANCE = float((Path(__file__).parent / "chance.txt").read_text())
"""
RUN = ("bot.py:Bot", "random", "mindist", "--file", "chance.txt", "--players", 3, "--deals", 40)
RUN += ("--block-size", 4, "--set", "max_turns=4", "--seed", 9)


def write_bot(folder):
    (folder / "bot.py").write_text(textwrap.dedent(BOT))
    (folder / "helper.py").write_text(textwrap.dedent(HELPER))
    (folder / "chance.txt").write_text("0.1")


@pytest.fixture
def home(tmp_path, monkeypatch):
    write_bot(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOLD", str(tmp_path / "hold"))
    return tmp_path


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    write_bot(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        cli_json(*RUN, "--out", "run")
    return results_in(folder / "run")


def held_run(home, *options):
    """A run in its own process that has stored some blocks and waits in the middle of another."""
    (home / "hold").touch()
    process = start(*RUN, "--out", "run", *options)
    wait_until(lambda: any(home.glob("waiting-*")) or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    return process


def test_two_workers_give_the_same_rows_even_if_one_is_killed(home, serial):
    process = held_run(home, "--workers", 2, "--on-failure", "forfeit")
    os.kill(int(next(home.glob("waiting-*")).name.partition("-")[2]), signal.SIGKILL)
    (home / "hold").unlink()
    process.communicate()
    assert process.returncode == 0
    assert results_in(home / "run") == serial


def test_a_run_that_is_killed_and_then_interrupted_resumes_to_the_same_rows(home, serial):
    for blow in (signal.SIGKILL, signal.SIGINT):
        process = held_run(home)
        workers = psutil.Process(process.pid).children()
        before = contents_of(home / "run")
        meanwhile = cli(*RUN, "--out", "run")
        assert meanwhile.exit_code == 2 and "in progress" in meanwhile.stderr
        assert before.items() <= contents_of(home / "run").items()

        process.send_signal(blow)
        _, errors = process.communicate()
        wait_until(lambda workers=workers: all(map(is_gone, workers)))
        for waiting in home.glob("waiting-*"):
            waiting.unlink()
    assert process.returncode == 130 and "resumes" in errors and "Traceback" not in errors
    (home / "hold").unlink()
    damaged = min((home / "run/parts").glob("*.moves.*"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    cli_json(*RUN, "--out", "run")
    assert results_in(home / "run") == serial
    assert not (home / "run/parts").exists()


# Or else Dask samples its own stack and clock many times a second.
QUIET_DASK = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED": "False",
}


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("cluster")

    def dask(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *options]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", "scheduler.json"]
        return subprocess.Popen(
            command, cwd=folder, env=os.environ | QUIET_DASK, stderr=subprocess.DEVNULL
        )

    processes = [dask("scheduler", "--port", "0")]
    processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_rows_from_the_files_that_were_sent(
    home, serial, scheduler, monkeypatch
):
    store_part = run_folder.BlockFolder.store_part

    def remove_the_originals(self, number, part):
        store_part(self, number, part)
        for name in ("bot.py", "helper.py", "chance.txt"):
            (home / name).unlink(missing_ok=True)

    monkeypatch.setattr(run_folder.BlockFolder, "store_part", remove_the_originals)
    cli_json(*RUN, "--out", "run", "--cluster", scheduler[0])
    assert results_in(home / "run") == serial


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL], ids=["sigterm", "kill-9"])
def test_a_killed_run_leaves_nothing_on_its_cluster(home, scheduler, blow):
    address, (_, *workers) = scheduler
    (home / "hangs.py").write_text(
        f"import time; open({str(home / 'begun')!r}, 'w'); time.sleep(600)"
    )

    def left_behind(client):
        kept = client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.worker_plugins, *dask_scheduler.tasks]
        )
        folders = client.run(lambda dask_worker: os.listdir(dask_worker.local_directory))  # noqa: PTH208
        names = [*kept, *itertools.chain(*folders.values())]
        children = [c for worker in workers for c in psutil.Process(worker.pid).children()]
        return [name for name in names if "rummy" in name] + children

    run = start(command_bot("hangs.py"), "random", "--move-timeout", 0, "--cluster", address)
    wait_until((home / "begun").exists)
    with pytest.importorskip("distributed").Client(address, set_as_default=False) as client:
        assert left_behind(client)
        run.send_signal(blow)
        run.communicate()
        wait_until(lambda: not left_behind(client), 60, pause=0.5)


def test_a_cluster_sends_a_program_along_and_outlives_a_dead_worker(home, scheduler, monkeypatch):
    address, processes = scheduler
    (home / "drop.py").write_text("import sys\nfor line in sys.stdin: print(55, flush=True)")
    run = (command_bot("drop.py"), "random", "--deals", 40, "--block-size", 2)
    expected = cli_json(*run)["standings"]
    store_part = run_folder.BlockFolder.store_part

    def kill_a_worker(self, number, part):
        store_part(self, number, part)
        (home / "drop.py").unlink(missing_ok=True)
        processes[-1].kill()

    monkeypatch.setattr(run_folder.BlockFolder, "store_part", kill_a_worker)
    assert cli_json(*run, "--cluster", address)["standings"] == expected


def test_a_connection_lost_during_a_write_prints_no_traceback(home, scheduler, monkeypatch, caplog):
    address, _ = scheduler
    tcp = pytest.importorskip("distributed.comm.tcp")
    write, submitted = tcp.TCP.write, itertools.count()

    async def close_at_the_third_submission(self, messages, **options):
        submits = isinstance(messages, list) and any(m["op"] == "update-graph" for m in messages)
        if submits and next(submitted) == 2:
            raise tcp.CommClosedError
        return await write(self, messages, **options)

    monkeypatch.setattr(tcp.TCP, "write", close_at_the_third_submission)
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    lost = cli("random", "mindist", "--deals", 60, "--block-size", 2, "--cluster", address)
    assert lost.exit_code == 1 and "lost block" in lost.stderr and "Traceback" not in caplog.text
    assert not logging.getLogger("distributed.batched").disabled


def test_a_run_outlives_its_cluster(home, scheduler, monkeypatch, caplog):
    address, processes = scheduler
    run = ("random", "mindist", "--deals", 60, "--block-size", 2, "--set", "max_turns=2")
    store_part = run_folder.BlockFolder.store_part

    def kill_the_scheduler(self, number, part):
        store_part(self, number, part)
        processes[0].kill()

    executors = pytest.importorskip("distributed.cfexecutor")
    relay, submitted = executors._cascade_future, itertools.count()

    def never_answer_for_block_one(*futures):  # as when its result is on the way
        return None if next(submitted) == 1 else relay(*futures)

    monkeypatch.setattr(executors, "_cascade_future", never_answer_for_block_one)
    monkeypatch.setattr(run_folder.BlockFolder, "store_part", kill_the_scheduler)
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    lost = cli(*run, "--out", "run", "--cluster", address)
    assert lost.exit_code == 1 and "resumes" in lost.stderr and "Traceback" not in caplog.text
    assert cli_json(*run, "--out", "run")["standings"] == cli_json(*run)["standings"]


SMALL = ("random", "mindist", "--deals", 6, "--block-size", 3, "--set", "max_turns=3")


def test_a_full_disk_at_any_write_loses_nothing(tmp_path, monkeypatch):
    real_fsync, room = os.fsync, [1000]

    def fsync(descriptor):
        room[0] -= 1
        if room[0] < 0:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    cli_json(*SMALL, "--out", tmp_path / "whole")
    writes, expected = 1000 - room[0], results_in(tmp_path / "whole")
    for fitting in range(writes):
        room[0], out = fitting, tmp_path / str(fitting)
        stopped = cli(*SMALL, "--out", out)
        assert stopped.exit_code == 1 and "No space left" in stopped.stderr
        room[0] = 1000
        cli_json(*SMALL, "--out", out)
        assert results_in(out) == expected
        assert sorted(os.listdir(out)) == sorted(os.listdir(tmp_path / "whole"))  # noqa: PTH208
        if fitting > 5:  # the first block was stored, and is not played again
            assert 1000 - room[0] <= writes - 4


def test_the_stopping_point_of_a_precision_does_not_depend_on_workers():
    run = ("random", "mindist", "--precision", 2.5, "--block-size", 40, "--set", "max_turns=3")
    serial, parallel = cli_json(*run), cli_json(*run, "--workers", 2)
    assert serial | {"timings": None} == parallel | {"timings": None}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (("--seed", 1), "seed"),
        (("--deals", 9), "deals"),
        (("--set", "first_drop=25"), "rules.first_drop"),
        (("minscore",), "agents"),
        (("--precision", 3), "precision"),
    ],
)
def test_a_folder_with_a_different_run_is_refused_and_left_as_it_is(tmp_path, change, named):
    cli_json(*SMALL, "--out", tmp_path)
    before = contents_of(tmp_path)
    refused = cli(*SMALL, *change, "--out", tmp_path)
    assert refused.exit_code == 2 and "different run" in refused.stderr and named in refused.stderr
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize("edited", ["drop.py", "helper.py"])
def test_an_edited_agent_is_a_different_run(tmp_path, edited):
    (tmp_path / "drop.py").write_text(
        "import sys, helper\nfor _ in sys.stdin: print(55, flush=True)"
    )
    (tmp_path / "helper.py").write_text("")
    run = (command_bot(tmp_path / "drop.py"), "random", "--deals", 2, "--out", tmp_path / "run")
    cli_json(*run)
    with (tmp_path / edited).open("a") as file:
        file.write("\n# better now\n")
    assert "sha256" in cli(*run).stderr


def test_a_folder_of_other_files_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert cli(*SMALL, "--out", tmp_path).exit_code == 2
    assert contents_of(tmp_path) == {tmp_path / "report.html": b"mine"}


def test_an_unfinished_run_of_another_release_is_not_continued(tmp_path):
    cli_json(*SMALL, "--out", tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    older = manifest | {"complete": False, "package_version": "0.0.1"}
    (tmp_path / "manifest.json").write_text(json.dumps(older))
    assert "0.0.1" in cli(*SMALL, "--out", tmp_path).stderr
    (tmp_path / "manifest.json").write_text(json.dumps(older | {"package_version": "0.1.0"}))
    assert cli(*SMALL, "--out", tmp_path).exit_code == 0  # which played its blocks alike


def test_a_mistyped_agent_leaves_the_folder_free(tmp_path):
    with pytest.raises(ValueError, match="Did you mean 'mindist'"):
        tournament("mindst", "random", out=tmp_path)
    assert len(tournament("mindist", "random", deals=2, out=tmp_path)) == 2


def test_a_run_begun_when_a_bare_name_meant_an_older_agent_goes_on_with_that_one(tmp_path):
    how = {"deals": 4, "block_size": 2, "workers": 1, "table": "rows"}
    old = tournament("ppo-v0:label=ppo", "mindist", out=tmp_path, **how)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["agents"][0]["name"], manifest["complete"] = "ppo", False
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert tournament("ppo", "mindist", out=tmp_path, **how).equals(old)
    assert not tournament("ppo", "mindist", **how).equals(old)
