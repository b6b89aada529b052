"""Plays a policy from its ONNX file, with neither torch nor pickle. See docs/formats.md."""

import json
import os
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import onnxruntime

from rummy_agents import weights
from rummy_env import InputError, layout
from rummy_env.actions import ACTION_COUNT
from rummy_env.checks import check_version, one_of, typed_fields
from rummy_env.files import errors_from
from rummy_env.lowlevel import Array, checked_observations

METADATA_KEY = "rummy_policy"
FORMAT_VERSION = 2  # adds `history`; a policy without one is still written as version 1
INPUT, OUTPUT = "observation", "logits"
CHOICES = ("argmax", "sample")
MAX_BYTES = 1 << 30
BATCH_ROWS = 256  # larger batches fall out of the processor's cache


class _Contract(TypedDict):
    version: int
    observation_version: int
    hints: Any  # read as true or false
    choice: Any
    history: NotRequired[int]


def pick(logits: Array, mask: Array, rng: np.random.Generator | None) -> Array:
    """The best legal action of each row or, given `rng`, one drawn from the softmax."""
    if np.isnan(logits[mask != 0]).any():
        raise InputError("The policy's logits are not numbers.")
    scores = logits if rng is None else logits + rng.gumbel(size=logits.shape)
    actions: Array = np.where(mask, np.maximum(scores, -1e30), -np.inf).argmax(axis=1)
    return actions


class OnnxPolicy:
    """`choice` overrides the file's own "argmax" or "sample"."""

    shipped = False
    observation_spec: layout.ObservationSpec | None = None  # set if it reads a history

    def __init__(self, path: Path, choice: str | None = None) -> None:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is larger than the limit of 1 GiB for a policy.")
            self._model = path.read_bytes()  # from bytes, a model cannot name other files to read
        except OSError as error:
            raise InputError(f"Cannot read the policy {path}: {error.strerror}.") from None
        try:
            self._session = _session(self._model)
        except Exception:
            raise InputError(
                f"{path} is not an ONNX model, or it is damaged. "
                "Write a policy with rummy_agents.export or `rummy train`."
            ) from None
        contract = _contract(path, self._session)
        self.shipped = path.parent == weights.FOLDER  # so its rows do not mix
        self.uses_hints = bool(contract["hints"])
        if contract.get("history"):
            self.observation_spec = layout.spec(self.uses_hints, contract["history"])
        self._samples = one_of("choice", choice or contract["choice"], CHOICES) == "sample"

    @property
    def model(self) -> bytes:
        """The file's contents."""
        return self._model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}  # sessions do not pickle

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _session=_session(state["_model"]))

    def logits(self, observation: Array) -> Array:
        reads = self.observation_spec or layout.spec(self.uses_hints)
        given = layout.spec_of(observation, reads)
        # No compiled code reads a leading part of the rows, so that may be edited freely.
        if given.blocks[: len(reads.blocks)] == reads.blocks:
            rows = observation[:, : reads.size]
        else:
            rows = checked_observations(observation, reads, given=given)
        parts = [
            self._session.run([OUTPUT], {INPUT: rows[at : at + BATCH_ROWS].astype(np.float32)})[0]
            for at in range(0, len(rows), BATCH_ROWS)
        ]
        return np.concatenate(parts)

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        return pick(self.logits(observation), action_mask, rng if self._samples else None)


def _session(model: bytes) -> Any:
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()  # it may have started before the variable was set
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # workers supply the cores
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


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
