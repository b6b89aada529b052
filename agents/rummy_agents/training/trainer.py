"""One worker's part in a run: from a recipe to a policy file, resuming where it was stopped."""

import json
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rummy_agents.agent import Agent
from rummy_agents.loading import load
from rummy_agents.players.onnx_policy import OnnxPolicy
from rummy_agents.processes import map_on_threads
from rummy_agents.runs import RunFolder, recording_inputs
from rummy_agents.training import checkpoint
from rummy_agents.training.evaluation import evaluate, plot_curve
from rummy_agents.training.export import copied, gives_same_logits, write_policy
from rummy_agents.training.ppo import warm_start
from rummy_agents.training.ppo.actor_critic import NetworkPlayer
from rummy_agents.training.ppo.algorithm import RolloutBuffer, collect, improve_policy
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.soap import Soap
from rummy_agents.training.pretrained import architecture_hash, find_pretrained, make_network
from rummy_agents.training.recipe import SNAPSHOTS, Recipe, is_log
from rummy_agents.training.workers import ProcessGroup
from rummy_env import InputError
from rummy_env.errors import InputWarning
from rummy_env.files import check_writable, read_json, write_atomic

POLICY, CHECKPOINT, SUMMARY, CURVE = "policy.onnx", checkpoint.NAME, "summary.json", "curve.png"
SUMMARY_VERSION = 1


@dataclass
class Run:
    recipe: Recipe
    out: Path
    device: torch.device
    report: warm_start.Reporter
    group: ProcessGroup = field(default_factory=ProcessGroup)
    kind: type | None = None  # of the user's network, if it was given as a class
    shards: int = 1
    dataset: warm_start.Blocks | None = None

    def __post_init__(self) -> None:
        recipe, shards = self.recipe, self.shards
        self.progress, self.folder = checkpoint.Progress(), RunFolder(self.out)
        with recording_inputs() as opened:
            self.rivals = [load(name) for name in recipe.evaluate_against]
            self.network = make_network(recipe, self.kind).to(self.device)
            kept = recipe.snapshots if SNAPSHOTS in recipe.opponent_names else 0
            self.snapshots = [copied(self.network) for _ in range(kept)]
            shared = recipe, self.network, self.snapshots, self.group
            self.leagues = [League(*shared, shard=slice(at, None, shards)) for at in range(shards)]
        self.folder.add_inputs(opened)
        self.progress.architecture = architecture_hash(self.network)
        betas = recipe.adam_beta1, recipe.adam_beta2
        adam = partial(torch.optim.Adam, fused=True)
        make: Callable[..., torch.optim.Optimizer] = Soap if recipe.optimizer == "soap" else adam
        self.optimizer = make(self.network.parameters(), betas=betas, eps=1e-5)

    def complete(self) -> dict[str, Any]:
        """Train to the end, and return the summary."""
        with ExitStack() as stack:
            self._start(stack)
            self._train(stack)
            summary = self._finish() if self.group.is_leader else {}
        return dict(self.group.share(summary))

    def _done(self) -> float:
        return self.recipe.progress(self.progress.steps, self.progress.seconds)

    def _seed(self, purpose: int, shard: int = 0) -> int:
        """Also depends on the steps so far, so that a resumed run meets new deals."""
        entropy = [self.recipe.seed, self.progress.steps, purpose, self.group.rank, shard]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def _start(self, stack: ExitStack) -> None:
        path, group = self.out / CHECKPOINT, self.group
        if group.is_leader:
            check_writable(path)
            stack.enter_context(self.folder.locked())
            if not path.exists():
                self.folder.refuse_foreign(POLICY, SUMMARY, CURVE)
        if group.gather(path.exists())[0]:
            data = group.share_bytes(path.read_bytes() if group.is_leader else b"")
            self._resume(checkpoint.Checkpoint(path, data))
        else:
            with recording_inputs() as opened:
                self._begin()
            self.folder.add_inputs(opened)
            self._save()
        for shard, league in enumerate(self.leagues):
            league.reset(self._seed(1, shard))
            league.positions()  # compiles, which must not count as time spent training
        torch.manual_seed(self._seed(1))

    def _resume(self, stored: checkpoint.Checkpoint) -> None:
        stored.check_same_run(self.recipe)
        stored.restore([self.network, *self.snapshots], self.optimizer)
        if self.group.is_leader:
            self._check_files(stored)
        stored.progress.architecture = self.progress.architecture
        progress = self.progress = stored.progress
        if self.recipe.outlasts(stored.recipe):
            progress.evaluations = int(self._done() * self.recipe.evaluations)
            copy = self.out / f"policy-{progress.steps}.onnx"  # since policy.onnx will change
            if self.group.is_leader and stored.is_finished and not copy.exists():
                self._export(copy)

    def _check_files(self, stored: checkpoint.Checkpoint) -> None:
        """Refuse a run whose inputs have changed, or whose results would replace others' files."""
        folder, before = self.folder, stored.progress.architecture
        folder.resume_inputs(stored.progress.inputs)
        was_lengthened = any(self.out.glob("policy-*.onnx"))
        if not (stored.is_finished or was_lengthened):
            folder.refuse_foreign(POLICY, SUMMARY)
        elif not _is_summary(self.out / SUMMARY):
            folder.refuse_foreign(SUMMARY)
        is_same = before in (None, self.progress.architecture)
        # A hash cannot see every edit to a class, but the run's own policy file shows what it did.
        if self.recipe.network and (self.out / POLICY).exists() and not was_lengthened:
            is_same = is_same and gives_same_logits(self.network, OnnxPolicy(self.out / POLICY))
        if not is_same:
            why = f"the network {self.recipe.network} has changed since it was trained"
            raise folder.different_run(why, "Undo the change")

    def _begin(self) -> None:
        """Take the weights that `init` names if they fit, and otherwise imitate."""
        recipe, group, progress, seed = self.recipe, self.group, self.progress, self._seed(0)
        teacher, lacks_critic = recipe.imitate, False
        if group.is_leader and recipe.init is not None and not is_log(recipe.init):
            teacher, lacks_critic = self._take_weights(recipe.init)
        if group.is_leader and recipe.network is not None:
            self.report("Checking that the network exports", 0.0)
            with tempfile.TemporaryDirectory() as scratch:
                self._export(Path(scratch) / POLICY)
        if group.is_leader and is_log(recipe.init):
            if self.dataset is None:
                raise InputError(
                    "To imitate a log from Python, pass dataset=rummy_experiments.dataset(LOG) "
                    "in place of init."
                )
            lesson = self.dataset(recipe), recipe.imitation_steps, seed, self.report
            progress.imitation = warm_start.imitate_dataset(self.network, *lesson)
            progress.start = "log"
        teacher, lacks_critic, progress.start = group.share([teacher, lacks_critic, progress.start])
        group.share_weights(self.network)
        self._take_snapshot(len(self.snapshots))
        if teacher is not None:
            agent, progress.start = load(teacher), "imitation"
            league = League(recipe, self.network, self.snapshots, group, agent)
            warm_start.imitate(league, seed, partial(self.report, f"Imitating {agent.label}"))
        if recipe.network is not None and progress.start in ("scratch", "imitation"):
            if group.is_leader:
                warm_start.lower_drop_logit(self.network)
            group.share_weights(self.network)
        self._take_snapshot(len(self.snapshots))
        if lacks_critic:
            league = League(recipe, self.network, self.snapshots, group)
            warm_start.fit_critic(league, seed, self.report)

    def _take_weights(self, name: str) -> tuple[str | None, bool]:
        """Returns the agent to imitate instead, if any, and whether the critic is untrained."""
        found = find_pretrained(name)
        if found.weights is None and self.recipe.base and found.shape.get("base"):
            self.progress.start = "weights"
            return None, True
        if found.weights is None:
            return found.agent, False
        fault = found.misfit(self.recipe, self.network)
        if not fault:
            self.network.load_state_dict(found.weights)
            self.progress.start = "weights"
            return None, not found.has_critic
        problem = f"The weights of {name} do not fit this network: {fault}."
        if found.agent is None:
            raise InputError(f"{problem} Finish that run, and its policy can be imitated.")
        warnings.warn(f"{problem} Its moves are imitated instead.", InputWarning, stacklevel=2)
        return found.agent, False

    def _train(self, stack: ExitStack) -> None:
        recipe, progress, log = self.recipe, self.progress, None
        if self.group.is_leader:
            from torch.utils.tensorboard import SummaryWriter

            # A stopped run may have logged points after its last checkpoint. This hides them.
            writer = SummaryWriter(self.out / "tensorboard", purge_step=progress.steps + 1)
            log = stack.enter_context(writer)
        saved = time.monotonic()
        while self._done() < 1:
            scalars = self._update()
            if log is None:
                continue
            if int(self._done() * recipe.evaluations) > progress.evaluations:
                scalars |= self._evaluate()
            for name, value in scalars.items():
                log.add_scalar(name, value, progress.steps)
            if self._done() == 1 or time.monotonic() - saved > recipe.checkpoint_seconds:
                self._save()
                saved = time.monotonic()

    def _update(self) -> dict[str, float]:
        """One roll-out at every table, and the epochs of PPO on it. Returns what to log."""
        recipe, leagues, progress, group = self.recipe, self.leagues, self.progress, self.group
        rng = np.random.default_rng(self._seed(2))
        snapshots_taken = recipe.snapshots_due(progress.steps, progress.seconds)
        progress.may_drop |= self._done() >= recipe.drop_from
        started = time.perf_counter()
        shards = range(len(leagues))
        steps = map_on_threads(self._collect, shards) if len(shards) > 1 else [self._collect(0)]
        left = 1 - self._done()
        terms = improve_policy(self.network, self.optimizer, steps, recipe, left, group, rng)
        names = "episodes", "reward", "drops"
        tally = [sum(league.tally.pop(name, 0) for league in leagues) for name in names]
        by_worker = group.gather([time.perf_counter() - started, *tally])
        progress.seconds += float(by_worker[0, 0])  # one clock, so that all stop together
        # The shards run side by side, so one stands for all.
        opponent_seconds = leagues[0].core.seating.seconds.sum()
        progress.opponent_seconds += opponent_seconds
        progress.engine_seconds += leagues[0].table_seconds - opponent_seconds
        progress.steps += recipe.tables * recipe.rollout
        if recipe.snapshots_due(progress.steps, progress.seconds) > snapshots_taken:
            self._take_snapshot()
        _, episodes, reward, drops = by_worker.sum(axis=0)
        reward, drops = reward / max(episodes, 1), drops / max(episodes, 1)
        self.report(
            f"{progress.steps:,} steps, reward {reward:+.3f}, drops {drops:.0%}", self._done()
        )
        return {f"train/{name}": value for name, value in terms.items()} | {
            "rollout/reward": reward,
            "rollout/drop_rate": drops,
            "time/steps_per_second": progress.steps / progress.seconds,
        }

    def _collect(self, shard: int) -> RolloutBuffer:
        league = self.leagues[shard]
        league.allow_drops(self.progress.may_drop)
        league.table_seconds, league.core.seating.seconds[:] = 0.0, 0.0
        return collect(league, self.recipe.rollout, self.recipe.gae_lambda)

    def _take_snapshot(self, times: int = 1) -> None:
        """The oldest snapshot becomes the current policy, and the newest."""
        newer = [*self.snapshots[times:], *[self.network] * times]
        for snapshot, source in zip(self.snapshots, newer, strict=False):
            snapshot.load_state_dict(source.state_dict())

    def _evaluate(self) -> dict[str, float]:
        recipe, progress, scores = self.recipe, self.progress, {}
        learner = Agent("learner", NetworkPlayer(self.network, False), uses_hints=recipe.hints)
        rules = self.leagues[0].core.tables.rules()
        for rival in self.rivals:
            point = evaluate(learner, rival, rules, recipe.evaluation_deals, recipe.seed)
            progress.curve.append({"steps": progress.steps, **point})
            scores[f"evaluation/{rival.label}"] = point["score"]
        progress.evaluations = int(self._done() * recipe.evaluations)
        if progress.curve:
            plot_curve(progress.curve, rules, self.out / CURVE)
        return scores

    def _save(self) -> None:
        if not self.group.is_leader:
            return
        if not all(weights.isfinite().all() for weights in self.network.parameters()):
            raise InputError("Training diverged: try a lower learning_rate, in a new folder.")
        networks, self.progress.inputs = [self.network, *self.snapshots], self.folder.inputs
        checkpoint.save(self.out / CHECKPOINT, self.recipe, self.progress, networks, self.optimizer)

    def _export(self, path: Path) -> None:
        write_policy(self.network, path)

    def _finish(self) -> dict[str, Any]:
        progress = self.progress
        self.report("Exporting", 1.0)
        self._export(self.out / POLICY)
        if self.recipe.only_imitates and self.recipe.evaluations and not progress.curve:
            self._evaluate()
        engine, opponents = progress.engine_seconds, progress.opponent_seconds
        seconds = progress.seconds or 1.0
        summary = {
            "version": SUMMARY_VERSION,
            "policy": str(self.out / POLICY),
            "start": progress.start,
            "workers": self.group.world_size,
            "steps": progress.steps,
            "seconds": progress.seconds,
            "steps_per_second": progress.steps / seconds,
            "time_split": {
                "engine": engine / seconds,
                "opponents": opponents / seconds,
                "network": 1 - (engine + opponents) / seconds,
            },
            "curve": progress.curve,
            "recipe": self.recipe.to_dict(),
        }
        summary |= {"imitation": progress.imitation} if progress.imitation else {}
        write_atomic(self.out / SUMMARY, json.dumps(summary, indent=1) + "\n")
        return summary


def _is_summary(path: Path) -> bool:
    with suppress(InputError):
        return isinstance(found := read_json(path), dict) and {"recipe", "curve"} <= found.keys()
    return False
