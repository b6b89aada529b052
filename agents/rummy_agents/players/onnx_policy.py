"""Plays a policy from its ONNX file, with neither torch nor pickle. See docs/formats.md."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from rummy_agents import weights
from rummy_agents.agent import CHOICES, built_in, pick
from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.values.model import V1_FOLDER
from rummy_agents.weights import open_session
from rummy_env import InputError, layout
from rummy_env.cards import ACTION_COUNT
from rummy_env.checks import check_version, one_of, typed_fields
from rummy_env.files import errors_from
from rummy_env.lowlevel import Array, checked_observations, without_later_rules

METADATA_KEY = "rummy_policy"
# Version 2 adds `history` and 3 `base`. From version 4, a policy is shown the flat rules and
# `throw_back`, unless its `all_rules` is false.
FORMAT_VERSION = 4
INPUT, OUTPUT = "observation", "logits"
BASE = "ppo-v1"
MAX_BYTES = 1 << 30
BATCH_ROWS = 256  # larger batches fall out of the processor's cache


class _Contract(TypedDict):
    version: int
    observation_version: int
    hints: Any  # read as true or false
    choice: Any
    history: NotRequired[int]
    base: NotRequired[str]
    all_rules: NotRequired[bool]


@built_in
class OnnxPolicy:
    """`choice` overrides the file's own "argmax" or "sample"."""

    shipped = False
    observation_spec: layout.ObservationSpec | None = None  # set if it reads a history
    base: ValuePlayer | None = None  # whose logits the model's are added to

    def __init__(self, path: Path, choice: str | None = None) -> None:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is larger than the limit of 1 GiB for a policy.")
            self.model = path.read_bytes()  # from bytes, a model cannot name other files to read
        except OSError as error:
            raise InputError(f"Cannot read the policy {path}: {error.strerror}.") from None
        try:
            self._session = open_session(self.model)
        except Exception:
            raise InputError(
                f"{path} is not an ONNX model, or it is damaged. "
                "Write a policy with rummy_agents.export or `rummy train`."
            ) from None
        contract = _contract(path, self._session)
        self.shipped = path.parent == weights.FOLDER  # so its rows do not mix
        self.uses_hints = bool(contract["hints"])
        self.sees_all_rules = contract.get("all_rules", contract["version"] >= 4)
        if contract.get("history"):
            self.observation_spec = layout.spec(self.uses_hints, contract["history"])
        if "base" in contract:
            one_of(f"The base of {path}", contract["base"], (BASE,))
            self.base = ValuePlayer(V1_FOLDER)
        self.uses_solver = self.uses_hints or self.base is not None
        self._samples = one_of("choice", choice or contract["choice"], CHOICES) == "sample"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}  # sessions do not pickle

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _session=open_session(state["model"]))

    def logits(self, observation: Array) -> Array:
        reads = self.observation_spec or layout.spec(self.uses_hints)
        given = layout.spec_of(observation, reads)
        # No compiled code reads a leading part of the rows, so that may be edited freely.
        if given.blocks[: len(reads.blocks)] == reads.blocks:
            rows = given.unscaled(observation)[:, : reads.size]
        else:
            rows = checked_observations(observation, reads, given=given)
        rows = rows if self.sees_all_rules else without_later_rules(rows)
        parts = [
            self._session.run([OUTPUT], {INPUT: rows[at : at + BATCH_ROWS].astype(np.float32)})[0]
            for at in range(0, len(rows), BATCH_ROWS)
        ]
        logits: Array = np.concatenate(parts)
        return logits if self.base is None else logits + self.base.logits(observation)

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        return pick(self.logits(observation), action_mask, rng if self._samples else None)


def _contract(path: Path, session: Any) -> dict[str, Any]:
    try:
        stored = json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
    except (KeyError, ValueError):
        raise InputError(
            f"{path} is an ONNX model, but not a rummy-env policy: its {METADATA_KEY!r} metadata "
            "is missing or damaged. Write it with rummy_agents.export."
        ) from None
    check_version(path, stored, FORMAT_VERSION)
    check_version(path, stored, layout.VERSION, key="observation_version")
    with errors_from(f"The {METADATA_KEY!r} metadata of {path}"):
        contract = typed_fields(stored, _Contract)
        width = layout.size(bool(contract["hints"]), contract.get("history", 0))
    inputs = [(port.name, port.type, port.shape[1:]) for port in session.get_inputs()]
    outputs = {port.name: port.shape[1:] for port in session.get_outputs()}
    if inputs != [(INPUT, "tensor(float)", [width])] or outputs.get(OUTPUT) != [ACTION_COUNT]:
        raise InputError(f"{path} must map float32 {INPUT} (n, {width}) to {OUTPUT} (n, 57).")
    return contract
