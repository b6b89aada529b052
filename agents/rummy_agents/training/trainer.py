"""`train`: MaskablePPO from a recipe to a policy file, resuming where a run was stopped."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from rummy_agents.agent import Agent
from rummy_agents.loading import load
from rummy_agents.training import checkpoint
from rummy_agents.training.evaluation import evaluate, plot_curve
from rummy_agents.training.export import write_policy
from rummy_agents.training.ppo.imitation import imitate
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.loss import fit_drop_values, make_ppo
from rummy_agents.training.ppo.network import CardNetwork, NetworkPlayer
from rummy_agents.training.recipe import Recipe
from rummy_env import InputError
from rummy_env.files import check_writable, write_atomic

POLICY, CHECKPOINT, SUMMARY, CURVE = "policy.onnx", "checkpoint.npz", "summary.json", "curve.png"
SUMMARY_VERSION = 1
Reporter = Callable[[str, float], None]  # what is going on, and the share of it that is done


def train(
    recipe: Recipe, out: Path, device: str = "cpu", report: Reporter = lambda *_: None
) -> dict[str, Any]:
    """Train, write the policy and the summary to `out`, and return the summary."""
    run = Run(recipe, out, _device(device), report)
    check_writable(out / CHECKPOINT)
    try:
        with filelock.FileLock(out / ".lock", timeout=0):
            return run.complete()
    except filelock.Timeout:
        raise InputError(f"{out} is in use by a run in progress.") from None


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot train on the device {name!r}: {reason:.200}") from None
    return torch.device(name)


class Run:
    def __init__(self, recipe: Recipe, out: Path, device: torch.device, report: Reporter) -> None:
        self.recipe, self.out, self.report = recipe, out, report
        self.progress = checkpoint.Progress()
        self.rivals = [load(name) for name in recipe.evaluate_against]
        self.teacher = None if recipe.imitate is None else load(recipe.imitate)
        if self.teacher and self.teacher.needs_views:
            raise InputError(f"{recipe.imitate} reads views; only a batch agent can be imitated.")
        torch.manual_seed(recipe.seed)
        self.network = CardNetwork(recipe.hints, recipe.card_width, recipe.table_width).to(device)
        self.league = League(recipe, self.network)
        self.networks = [self.network, *self.league.snapshots]
        self.model = make_ppo(recipe, self.league, self.network, lambda: 1 - self._done())

    def complete(self) -> dict[str, Any]:
        recipe, model = self.recipe, self.model
        self._start()
        model.set_logger(Logger(None, [TensorBoardOutputFormat(str(self.out / "tensorboard"))]))
        saved = time.monotonic()
        try:
            while self._done() < 1:
                self._update()
                if int(self._done() * recipe.evaluations) > self.progress.evaluations:
                    self._evaluate()
                model.logger.dump(self.progress.steps)
                if self._done() == 1 or time.monotonic() - saved > recipe.checkpoint_seconds:
                    self._save()
                    saved = time.monotonic()
        finally:
            model.logger.close()
        return self._finish()

    def _done(self) -> float:
        return self.recipe.progress(self.progress.steps, self.progress.seconds)

    def _seed(self, purpose: int) -> int:
        """Also depends on the steps so far, so that a resumed run meets new deals."""
        entropy = [self.recipe.seed, self.progress.steps, purpose]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def _start(self) -> None:
        path, recipe = self.out / CHECKPOINT, self.recipe
        if path.exists():
            optimizer = self.model.policy.optimizer
            self.progress = checkpoint.restore(path, recipe, self.networks, optimizer)
        elif (self.out / POLICY).exists():
            raise InputError(f"{self.out / POLICY} exists already: choose another folder.")
        else:
            if self.teacher:
                steps, label = recipe.imitation_steps, f"Imitating {self.teacher.label}"
                seed = self._seed(0)
                imitate(
                    self.league, self.teacher, steps, seed, lambda n: self.report(label, n / steps)
                )
            for _ in self.league.snapshots:
                self.league.take_snapshot()
            self._save()
        self.league.reset()  # compiles, which must not count as time spent training
        self.model.num_timesteps = self.progress.steps
        self.model.set_random_seed(self._seed(1))

    def _update(self) -> None:
        """One roll-out at every table, and the epochs of PPO on it."""
        recipe, league, progress = self.recipe, self.league, self.progress
        core, before = league.core, progress.steps
        league.allow_drops(self._done() >= recipe.drop_from)
        self.model.ent_coef = recipe.entropy * (1 - self._done())
        core.clock.seconds, core.seating.seconds[:] = 0.0, 0.0
        started = time.perf_counter()
        # SB3 would log at every `log_interval`th update of a call, and this call makes one.
        self.model.learn(recipe.tables * recipe.rollout, reset_num_timesteps=False, log_interval=2)
        fit_drop_values(self.model, self.network, self._seed(2))
        progress.seconds += time.perf_counter() - started
        progress.opponent_seconds += core.seating.seconds.sum()
        progress.engine_seconds += core.clock.seconds - core.seating.seconds.sum()
        progress.steps = self.model.num_timesteps
        if progress.steps // recipe.snapshot_every > before // recipe.snapshot_every:
            league.take_snapshot()
        episodes = max(league.tally["episodes"], 1)
        reward, drops = league.tally["reward"] / episodes, league.tally["drops"] / episodes
        league.tally.clear()
        self.model.logger.record("rollout/reward", reward)
        self.model.logger.record("rollout/drop_rate", drops)
        self.model.logger.record("time/steps_per_second", progress.steps / progress.seconds)
        self.report(
            f"{progress.steps:,} steps, reward {reward:+.3f}, drops {drops:.0%}", self._done()
        )

    def _evaluate(self) -> None:
        recipe, progress = self.recipe, self.progress
        learner = Agent("learner", NetworkPlayer(self.network, False), uses_hints=recipe.hints)
        rules = self.league.core.tables.rules()
        for rival in self.rivals:
            point = evaluate(learner, rival, rules, recipe.evaluation_deals, recipe.seed)
            progress.curve.append({"steps": progress.steps, **point})
            self.model.logger.record(f"evaluation/{rival.label}", point["score"])
        progress.evaluations = int(self._done() * recipe.evaluations)
        if progress.curve:
            plot_curve(progress.curve, rules, self.out / CURVE)

    def _save(self) -> None:
        if not all(weights.isfinite().all() for weights in self.network.parameters()):
            raise InputError("Training diverged: try a lower learning_rate, in a new folder.")
        optimizer = self.model.policy.optimizer
        checkpoint.save(self.out / CHECKPOINT, self.recipe, self.progress, self.networks, optimizer)

    def _finish(self) -> dict[str, Any]:
        progress = self.progress
        self.report("Exporting", 1.0)
        write_policy(self.network, self.out / POLICY, self.recipe.hints, False, "argmax")
        engine, opponents = progress.engine_seconds, progress.opponent_seconds
        summary = {
            "version": SUMMARY_VERSION,
            "policy": str(self.out / POLICY),
            "steps": progress.steps,
            "seconds": progress.seconds,
            "steps_per_second": progress.steps / progress.seconds,
            "time_split": {
                "engine": engine / progress.seconds,
                "opponents": opponents / progress.seconds,
                "network": 1 - (engine + opponents) / progress.seconds,
            },
            "curve": progress.curve,
            "recipe": self.recipe.to_dict(),
        }
        write_atomic(self.out / SUMMARY, json.dumps(summary, indent=1) + "\n")
        return summary
