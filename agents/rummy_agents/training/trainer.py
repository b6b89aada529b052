"""One worker's part in a run: from a recipe to a policy file, resuming where it was stopped."""

import functools
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import torch

from rummy_agents.agent import Agent
from rummy_agents.loading import load
from rummy_agents.processes.threads import map_on_threads
from rummy_agents.training import checkpoint
from rummy_agents.training.distributed.team import Team
from rummy_agents.training.evaluation import evaluate, plot_curve
from rummy_agents.training.export import copied, write_policy
from rummy_agents.training.ppo.actor_critic import NetworkPlayer
from rummy_agents.training.ppo.experience import Experience, collect
from rummy_agents.training.ppo.imitation import fit_critic, imitate, lower_drop_logit
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.log_imitation import imitate_log
from rummy_agents.training.ppo.soap import Soap
from rummy_agents.training.ppo.update import improve_policy
from rummy_agents.training.pretrained import find_pretrained, make_network
from rummy_agents.training.recipe import SNAPSHOTS, Recipe, is_log
from rummy_env import InputError
from rummy_env.errors import InputWarning
from rummy_env.files import check_writable, write_atomic

POLICY, CHECKPOINT, SUMMARY, CURVE = "policy.onnx", checkpoint.NAME, "summary.json", "curve.png"
SUMMARY_VERSION = 1
Reporter = Callable[[str, float], None]  # what is going on, and the share of it that is done


class Run:
    def __init__(
        self,
        recipe: Recipe,
        out: Path,
        device: torch.device,
        report: Reporter,
        team: Team | None = None,
        kind: type | None = None,
        lanes: int = 1,
    ) -> None:
        self.recipe, self.out, self.report, self.team = recipe, out, report, team or Team()
        self.progress = checkpoint.Progress()
        self.rivals = [load(name) for name in recipe.evaluate_against]
        self.network = make_network(recipe, kind).to(device)
        kept = recipe.snapshots if SNAPSHOTS in recipe.opponent_names else 0
        self.snapshots = [copied(self.network) for _ in range(kept)]
        shared = recipe, self.network, self.snapshots, self.team
        self.leagues = [League(*shared, lane=slice(at, None, lanes)) for at in range(lanes)]
        betas = recipe.adam_beta1, recipe.adam_beta2
        adam = functools.partial(torch.optim.Adam, fused=True)
        make: Callable[..., torch.optim.Optimizer] = Soap if recipe.optimizer == "soap" else adam
        self.optimizer = make(self.network.parameters(), betas=betas, eps=1e-5)

    def complete(self) -> dict[str, Any]:
        """Train to the end, and return the summary."""
        with ExitStack() as stack:
            self._start(stack)
            self._train(stack)
            summary = self._finish() if self.team.leads else {}
        return dict(json.loads(self.team.share_bytes(json.dumps(summary).encode())))

    def _done(self) -> float:
        return self.recipe.progress(self.progress.steps, self.progress.seconds)

    def _seed(self, purpose: int, lane: int = 0) -> int:
        """Also depends on the steps so far, so that a resumed run meets new deals."""
        entropy = [self.recipe.seed, self.progress.steps, purpose, self.team.rank, lane]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def _start(self, stack: ExitStack) -> None:
        path, team = self.out / CHECKPOINT, self.team
        if team.leads:
            check_writable(path)
            try:
                stack.enter_context(filelock.FileLock(self.out / ".lock", timeout=0))
            except filelock.Timeout:
                raise InputError(f"{self.out} is in use by a run in progress.") from None
            if not path.exists() and (self.out / POLICY).exists():
                raise InputError(f"{self.out / POLICY} exists already: choose another folder.")
        if team.gather(path.exists())[0]:
            data = team.share_bytes(path.read_bytes() if team.leads else b"")
            self._resume(checkpoint.Checkpoint(path, data))
        else:
            self._begin()
        for lane, league in enumerate(self.leagues):
            league.reset(self._seed(1, lane))
            league.positions()  # compiles, which must not count as time spent training
        torch.manual_seed(self._seed(1))

    def _resume(self, stored: checkpoint.Checkpoint) -> None:
        stored.check_same_run(self.recipe)
        stored.restore([self.network, *self.snapshots], self.optimizer)
        progress = self.progress = stored.progress
        if self.recipe.outlasts(stored.recipe):
            progress.evaluations = int(self._done() * self.recipe.evaluations)
            if self.team.leads and stored.recipe.progress(progress.steps, progress.seconds) == 1:
                self._export(self.out / f"policy-{progress.steps}.onnx")  # policy.onnx will change

    def _begin(self) -> None:
        """Take the weights that `init` names if they fit, and otherwise imitate."""
        recipe, team = self.recipe, self.team
        teacher, lacks_critic = recipe.imitate, False
        if team.leads and recipe.init is not None and not is_log(recipe.init):
            teacher, lacks_critic = self._take_weights(recipe.init)
        if team.leads and recipe.network is not None:
            self.report("Checking that the network exports", 0.0)
            with tempfile.TemporaryDirectory() as scratch:
                self._export(Path(scratch) / POLICY)
        if team.leads and is_log(recipe.init):
            self.progress.start, doing = "log", "Imitating the log"
            tell = functools.partial(self.report, doing)
            self.progress.imitation = imitate_log(self.network, recipe, self._seed(0), tell)
        decided = json.dumps([teacher, lacks_critic, self.progress.start]).encode()
        teacher, lacks_critic, self.progress.start = json.loads(team.share_bytes(decided))
        team.share_weights(self.network)
        self._take_snapshot(len(self.snapshots))
        if teacher is not None:
            agent, self.progress.start = load(teacher), "imitation"
            league = League(recipe, self.network, self.snapshots, team, agent)
            doing = f"Imitating {agent.label}"
            imitate(league, recipe, team, self._seed(0), lambda done: self.report(doing, done))
        if recipe.network is not None and self.progress.start in ("scratch", "imitation"):
            if team.leads:
                lower_drop_logit(self.network)
            team.share_weights(self.network)
        self._take_snapshot(len(self.snapshots))
        if lacks_critic:
            doing = "Fitting a critic to the policy"
            league = League(recipe, self.network, self.snapshots, team)
            fit_critic(league, recipe, team, self._seed(0), lambda d: self.report(doing, d))
        self._save()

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
        if self.team.leads:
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
        recipe, leagues, progress, team = self.recipe, self.leagues, self.progress, self.team
        rng = np.random.default_rng(self._seed(2))
        snapshots_taken = recipe.snapshots_due(progress.steps, progress.seconds)
        progress.may_drop |= self._done() >= recipe.drop_from
        started = time.perf_counter()
        lanes = range(len(leagues))
        steps = map_on_threads(self._collect, lanes) if len(lanes) > 1 else [self._collect(0)]
        left = 1 - self._done()
        terms = improve_policy(self.network, self.optimizer, steps, recipe, left, team, rng)
        names = "episodes", "reward", "drops"
        tally = [sum(league.tally.pop(name, 0) for league in leagues) for name in names]
        core = leagues[0].core  # the lanes run side by side, so one stands for all
        by_worker = team.gather([time.perf_counter() - started, *tally])
        progress.seconds += float(by_worker[0, 0])  # one clock, so that all stop together
        progress.opponent_seconds += core.seating.seconds.sum()
        progress.engine_seconds += core.clock.seconds - core.seating.seconds.sum()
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

    def _collect(self, lane: int) -> Experience:
        league = self.leagues[lane]
        league.allow_drops(self.progress.may_drop)
        league.core.clock.seconds, league.core.seating.seconds[:] = 0.0, 0.0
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
        if not self.team.leads:
            return
        if not all(weights.isfinite().all() for weights in self.network.parameters()):
            raise InputError("Training diverged: try a lower learning_rate, in a new folder.")
        networks = [self.network, *self.snapshots]
        checkpoint.save(self.out / CHECKPOINT, self.recipe, self.progress, networks, self.optimizer)

    def _export(self, path: Path) -> None:
        recipe = self.recipe
        write_policy(self.network, path, recipe.hints, False, "argmax", recipe.history, recipe.base)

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
            "workers": self.team.size,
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
