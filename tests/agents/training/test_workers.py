"""Training in several processes. Every socket here is on the loopback address."""

import ipaddress
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
import torch.distributed as dist

from rummy_agents import train
from rummy_agents.training import is_launched
from rummy_agents.training.checkpoint import Checkpoint
from rummy_agents.training.ppo.algorithm import descend
from rummy_agents.training.workers import WorkerError, meet_locally
from support.training import NETWORKS, SMALL, TINY, start

pytestmark = pytest.mark.slow


def on_threads(size, folder, work):
    """A group within this process, which spares the wait for more copies of torch."""
    with ThreadPoolExecutor(size) as pool:
        return list(
            pool.map(lambda rank: work(meet_locally(folder / "store", rank, size)), range(size))
        )


def test_the_gradient_is_that_of_the_whole_batch(tmp_path):
    rows = torch.arange(12.0).view(6, 2)

    def gradients(group):
        weights = [torch.nn.Parameter(torch.ones(2)), torch.nn.Parameter(torch.ones(()))]
        loss = (rows[group.rank :: 3] @ weights[0]).mean() + (weights[1] if group.is_leader else 0)
        descend(loss, torch.optim.SGD(weights, lr=0), group)
        return torch.cat([each.grad.flatten() for each in weights]).tolist()

    assert on_threads(3, tmp_path, gradients) == [pytest.approx([5, 6, 1 / 3])] * 3


@pytest.mark.parametrize(
    "settings",
    [
        {"imitate": "mindist", "imitation_steps": 200, "steps": 200},
        {"network": f"{NETWORKS}:Awkward", "history": 4, "minutes": 0.005},
        {"init": "ppo-v0", "network_version": 1, "card_width": 64, "table_width": 128, "steps": 60},
    ],
    ids=["imitation", "user's network", "weights"],
)
def test_workers_play_their_own_deals_and_end_with_the_same_weights(tmp_path, settings, no_export):
    def work(group):
        games = [{}, {"players": 4}]
        recipe = TINY | {"tables": 17, "games": games, "opponents": ["snapshots", "mindist"]}
        run = start(tmp_path / str(group.rank), group, **recipe | settings, snapshot_every=68)
        return run, run.complete()

    runs, summaries = zip(*on_threads(3, tmp_path, work), strict=True)
    assert summaries[0] == summaries[1] == summaries[2] and summaries[0]["workers"] == 3
    assert sum(len(run.leagues[0].core.tables) for run in runs) == 17
    assert len({run.leagues[0].core.tables.view(0, 0).hand for run in runs}) == 3
    for run in runs[1:]:
        assert not run.out.exists() and run.leagues[0].core.tables.players == 4
        for ours, leaders in (
            (run.network, runs[0].network),
            (run.snapshots[1], runs[0].snapshots[1]),
        ):
            assert all(map(torch.equal, ours.state_dict().values(), leaders.state_dict().values()))


def test_a_dead_worker_ends_the_run_which_resumes_with_another_number(
    tmp_path, monkeypatch, no_export
):
    settings = SMALL | {
        "network": f"{NETWORKS}:DiesInAWorker",
        "steps": 640,
        "checkpoint_seconds": 0,
    }
    others, addresses = set(psutil.Process().children(recursive=True)), set()
    sockets = {each.laddr for each in psutil.Process().net_connections()}

    def look(*_):
        for process in {psutil.Process(), *psutil.Process().children()} - others:
            addresses.update(
                c.laddr.ip for c in process.net_connections() if c.laddr not in sockets
            )

    monkeypatch.setenv("HOME_PID", str(os.getpid()))
    with pytest.raises(WorkerError, match=r"Worker 1 died \(signal 9\)") as failure:
        train(tmp_path, workers=2, report=lambda *told: told[1] == 0.1 and look(), **settings)
    assert "resumes" in failure.value.__notes__[0]
    assert addresses and all(ipaddress.ip_address(each).is_loopback for each in addresses)
    assert set(psutil.Process().children(recursive=True)) <= others
    assert 0 < Checkpoint(tmp_path / "checkpoint.npz").progress.steps < 640
    assert train(tmp_path, **settings)["steps"] == 640


def test_the_command_runs_under_a_launcher_with_no_shared_folder(tmp_path, no_export):
    """Stands in for torchrun, whose own store would listen on every address."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = dist.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    variables = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "WORLD_SIZE": "2",
        "TORCHELASTIC_RUN_ID": "test",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
    }
    train(tmp_path / "0" / "run", steps=64, **TINY)
    (tmp_path / "1").mkdir()
    (tmp_path / "small.toml").write_text("\n".join(f"{k} = {v}" for k, v in TINY.items()))
    program = (
        "from rummy_agents.training.trainer import Run; Run._export = lambda *_: None; "
        "from rummy_experiments.cli import main; "
        "main('train --out run --recipe ../small.toml --steps 192 --json'.split())"
    )
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", program],
            cwd=tmp_path / rank,
            env=variables | {"RANK": rank},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    try:
        said = [worker.communicate(timeout=300)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0] and said[1] == b""
    assert json.loads(said[0]).items() >= {"workers": 2, "steps": 192}.items()
    assert not any((tmp_path / "1").iterdir())


def test_a_schedulers_variables_alone_open_no_connection(monkeypatch):
    for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"):
        monkeypatch.setenv(name, "1")
    assert not is_launched(workers=1) and is_launched(workers=2)
