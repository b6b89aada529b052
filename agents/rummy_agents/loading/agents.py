"""`load`: from a name to an agent."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rummy_agents import weights
from rummy_agents.agent import Agent, Strategy, TextAgent
from rummy_agents.drop import drop_rule
from rummy_agents.frozen.expert import Expert
from rummy_agents.frozen.search import Search
from rummy_agents.loading.names import AgentName, parse_name, split_python
from rummy_agents.loading.user_files import UserFile, option_value
from rummy_agents.players.baselines import MINDIST, MINSCORE, RANDOM, Baseline
from rummy_agents.players.onnx_policy import OnnxPolicy
from rummy_agents.players.subprocess_bots import Bot, split_command
from rummy_agents.players.value_player import LookaheadPlayer, ValuePlayer
from rummy_agents.values.model import FOLDER, V1_FOLDER
from rummy_env import InputError
from rummy_env.checks import known_keys, one_of
from rummy_env.files import suggest

AgentLike = Any  # a name, a path, an Agent, a Strategy subclass, a model or an object with `act`


# A frozen name always plays the same way. Better play gets a new version beside it.
BUILT_IN: dict[str, Callable[..., Any]] = {
    "random-v0": functools.partial(Baseline, RANDOM),
    "minscore-v0": functools.partial(Baseline, MINSCORE),
    "mindist-v0": functools.partial(Baseline, MINDIST),
    "expert-v0": Expert,
    "search-v0": Search,
    "ppo-v0": functools.partial(OnnxPolicy, weights.FOLDER / "ppo-v0.onnx"),
    "ppo-v1": functools.partial(ValuePlayer, V1_FOLDER),  # the name under which value-v1 shipped
    "value-v1": functools.partial(ValuePlayer, V1_FOLDER),
    "search-v1": functools.partial(LookaheadPlayer, V1_FOLDER),
    "value-v2": functools.partial(ValuePlayer, FOLDER),
    "search-v2": functools.partial(LookaheadPlayer, FOLDER),
    "ppo-v2": functools.partial(OnnxPolicy, weights.FOLDER / "ppo-v2.onnx"),
}
NEWEST = {name.rpartition("-")[0]: name for name in BUILT_IN}


def is_sb3_model(thing: Any) -> bool:
    """Whether it is an actor-critic model of Stable-Baselines3, or such a model's policy."""
    return hasattr(getattr(thing, "policy", thing), "pi_features_extractor")


def load(name: AgentLike, move_timeout: float | None = None) -> Agent:
    """An agent, by name. docs/agents.md lists the names and their options.

    Args:
        name: Such as "mindist", "expert:drop=never", "run/policy.onnx" or "my_bot.py:MyBot".
            An `Agent`, a `Strategy` subclass or an object with `act` works too. So does a
            MaskablePPO model, which samples its moves from its weights as they are at each move.
        move_timeout: Seconds that a `cmd:` bot may take over a move.
    """
    if isinstance(name, Agent):
        return name
    if is_sb3_model(name):
        from rummy_agents.players.sb3_model import ModelPlayer

        policy = ModelPlayer(name)
        return Agent(type(name).__name__, policy, uses_hints=policy.observation_spec.hints)
    if not isinstance(name, str | os.PathLike | AgentName):
        return _from_object(name, getattr(name, "__name__", type(name).__name__), {})
    parsed = name if isinstance(name, AgentName) else parse_name(os.fspath(name))
    agent = _player(parsed, {k: v for k, v in parsed.options.items() if k != "drop"}, move_timeout)
    agent = replace(agent, label=parsed.label, files=parsed.files)
    return _with_drop(agent, parsed.options["drop"]) if "drop" in parsed.options else agent


def _player(name: AgentName, options: dict[str, str], move_timeout: float | None) -> Agent:
    if name.kind == "command":
        known_keys("option", options, ("drop", "label"))
        return Agent(name.label, strategy=Bot(split_command(name.target), move_timeout))
    values = {key: option_value(text) for key, text in options.items()}
    if name.kind == "python":
        file = UserFile(Path(name.target))
        return replace(_from_object(file.player(name.attribute), name.label, values), _source=file)
    if name.kind == "policy":
        make: Callable[..., Any] = functools.partial(OnnxPolicy, Path(name.target))
    elif (frozen := NEWEST.get(name.target, name.target)) in BUILT_IN:
        make = BUILT_IN[frozen]
    else:
        raise InputError(
            f"Unknown agent {name.target!r}.{suggest(name.target, [*NEWEST, *BUILT_IN])} "
            f"Use {', '.join(NEWEST)}, a policy's .onnx file, my_bot.py:MyBot or cmd:COMMAND."
        )
    accepted = [*inspect.signature(make).parameters, "drop", "label"]
    known_keys(f"option for {name.target}:", options, accepted)
    policy = make(**values)
    return Agent(name.label, policy, uses_hints=getattr(policy, "uses_hints", False))


def _from_object(player: Any, label: str, options: dict[str, Any]) -> Agent:
    kind: Any = player if isinstance(player, type) else type(player)
    is_text, is_strategy = issubclass(kind, TextAgent), issubclass(kind, Strategy)
    if not is_strategy and not callable(getattr(player, "act", None)):
        raise InputError(f"{label} is no agent: subclass rummy_agents.Strategy, or define `act`.")
    if is_text and player.lifetime != Strategy.lifetime:
        raise InputError(
            f"{label} cannot have a lifetime, because one TextAgent serves all its seats. For a "
            "memory, write a Strategy whose choose returns the reply to view.to_text()."
        )
    if player is not kind:
        if is_strategy and not is_text:
            raise InputError(
                f"Give the class of {label}, not an instance: each seat needs its own."
            )
        known_keys(f"option for {label}:", options, ("drop", "label"))
        return Agent(label, strategy=player) if is_text else Agent(label, policy=player)
    if inspect.isabstract(player):
        method = "reply(self, prompts)" if is_text else "choose(self, view)"
        raise InputError(f"{label} needs a method `{method}`.")
    try:
        inspect.signature(player).bind(**options)
    except TypeError as error:
        raise InputError(f"The options of {label} do not fit its class: {error}.") from None
    if is_strategy and not is_text:
        one_of(f"The lifetime of {label}", kind.lifetime, ("deal", "match"))
        return Agent(label, strategy=functools.partial(player, **options))
    try:
        made = player(**options)
    except Exception as error:
        raise InputError(f"{label} failed to start: {type(error).__name__}: {error}") from error
    return _from_object(made, label, {})


def _with_drop(agent: Agent, rule: str) -> Agent:
    if python := split_python(rule):
        file = UserFile(Path(python[0]))
        function = file.attribute(python[1])
        if not callable(function):
            raise InputError(f"{rule} must be a function from a View to true or false.")
        return replace(agent, drop_function=functools.partial(file.call, function))
    return replace(agent, drop_rule=drop_rule(rule))
