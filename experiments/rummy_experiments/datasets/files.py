"""A dataset on disk: .npz, Parquet or Minari. Only one block is in memory at a time."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from gymnasium import spaces
from numpy.lib.format import write_array_header_1_0

from rummy_env import InputError, Rules, layout
from rummy_env.cards import ACTION_COUNT
from rummy_env.checks import check_version, require_extra
from rummy_env.files import FORMATS, atomic_path, check_results, printable, quote, user_path
from rummy_experiments.datasets.rows import Arrays, Dataset, check_players
from rummy_experiments.tournaments.stored import stored_files

FORMAT, VERSION = "rummy-dataset", 1
FORMATS["a dataset"] = SUFFIXES = ".npz", ".parquet"
# Polars holds a few row groups at once, and would hold the statistics of all until the end.
_PARQUET: dict[str, Any] = {"row_group_size": 4096, "statistics": False}
_BY_EPISODE = "game", "seat", "player", "shuffle", "is_test", "match_won"
_BY_STEP = "action_mask", "hands", "deal", "move_values"
_READ_ERRORS = OSError, ValueError, KeyError, zipfile.BadZipFile, pl.exceptions.PolarsError


def write_dataset(
    data: Dataset, out: str | os.PathLike[str] | None, minari: str | None, inputs: Sequence[object]
) -> dict[str, Any]:
    """Returns the counts. `inputs` are the files besides the source that must not be replaced."""
    header = {"format": FORMAT, "version": VERSION, "observation_version": layout.VERSION}
    header |= {name: getattr(data, name) for name in ("hints", "history", "test_share", "seed")}
    if out is not None and minari is None:
        path = user_path(out)
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"The file must end in .npz or .parquet, unlike {printable(path)}.")
        own = data.source.path, *stored_files(data.source.path)
        check_results([(path, "a dataset")], [*inputs, *own])
        _write_file(data.blocks(), json.dumps(header, default=np.generic.item), path)
    elif minari is not None and out is None:
        path = _write_minari(data, header, minari)
    else:
        raise InputError("Say where to write: give either a file as out, or an id as minari.")
    return data.counts | {"left_out": dict(data.left_out), "path": str(path)}


def _scratch(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """Beside the result, since the system's temporary folder may be held in memory."""
    return tempfile.TemporaryDirectory(prefix=".rummy-", dir=folder)


def _write_file(blocks: Iterator[Arrays], header: str, path: Path) -> None:
    """The blocks wait on disk, since neither format can be added to."""
    with atomic_path(path) as temporary, _scratch(temporary.parent) as scratch:
        parts, size, kinds = list[Path](), 0, dict[str, np.dtype[Any]]()
        for block in blocks:
            parts.append(Path(scratch, f"{len(parts)}.arrow"))
            pl.DataFrame(block).write_ipc(parts[-1], compression="zstd")
            size += len(block["action"])
            # A text's type has its width, which a later block may raise.
            kinds = {name: np.result_type(a, kinds.get(name, a)) for name, a in block.items()}
        if path.suffix.lower() == ".parquet":
            every = pl.scan_ipc(parts, glob=False)
            every.sink_parquet(temporary, metadata={FORMAT: header}, **_PARQUET)
            return
        with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = header.encode()
            for name, kind in kinds.items():
                form = {"descr": kind.str, "shape": (size, *block[name].shape[1:])}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    write_array_header_1_0(entry, form | {"fortran_order": False})
                    for part in parts:
                        column = pl.scan_ipc(part, glob=False).select(name).collect()[name]
                        entry.write(column.to_numpy().astype(kind).tobytes())


def _write_minari(data: Dataset, header: dict[str, Any], name: str) -> Path:
    minari = require_extra("minari", "minari")
    require_extra("h5py", "minari")
    if data.drops:
        raise InputError("An episode needs all of its moves, so write the drops to a file.")
    try:
        namespace = minari.dataset.minari_dataset.parse_dataset_id(name)[0]
    except (TypeError, ValueError):
        raise InputError(f"A Minari id is like rummy/ppo-v0, and not {quote(name)}.") from None
    folder: Path = minari.storage.get_dataset_path(name)
    if folder.exists():
        raise InputError(f"Minari has {name} already. Raise its version, or `minari delete` it.")
    bounds = data.spec.bounds(r for r in data.source.rules.values() if isinstance(r, Rules))
    with _scratch(minari.storage.get_dataset_path()) as scratch:
        storage = minari.dataset.minari_storage.MinariStorage.new(
            Path(scratch, "data"),
            spaces.Box(*bounds, dtype=np.int16),
            spaces.Discrete(ACTION_COUNT),
        )
        storage.update_metadata(
            {"dataset_id": name, "minari_version": minari.__version__, "rummy": header}
        )
        for block in data.blocks():
            episodes, start = list(_episodes(block)), storage.total_episodes
            storage.update_episodes(minari.data_collector.EpisodeBuffer(**e) for e, _ in episodes)
            numbers = range(start, start + len(episodes))
            storage.update_episode_metadata((labels for _, labels in episodes), numbers)
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        folder.mkdir()
        Path(scratch, "data").rename(folder / "data")
    return folder


def _episodes(block: Arrays) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The steps and the labels of each seat of each game. The last step pays, as in `env`."""
    keys = np.c_[block["game"], block["seat"]]
    for key in np.unique(keys, axis=0):
        rows = np.flatnonzero((keys == key).all(axis=1))
        payoff = block["game_payoff"][rows[0]]
        # Minari wants an observation after the last step. Without a payoff, the episode is cut
        # short before its last decision. Otherwise that decision's observation stands in.
        is_paid = not np.isnan(payoff)
        seen = np.append(rows, rows[-1]) if is_paid else rows
        is_last = seen[:-1] == seen[-2:-1]
        steps = {
            "observations": block["observation"][seen],
            "actions": block["action"][seen[:-1]],
            "rewards": np.where(is_last & is_paid, payoff, 0.0),
            "terminations": is_last & is_paid,
            "truncations": is_last & (not is_paid),
            "infos": {name: block[name][seen] for name in _BY_STEP if name in block},
        }
        if len(is_last):
            yield steps, {name: block[name][rows[0]].item() for name in _BY_EPISODE}


def stored_header(path: Path) -> Any:
    """None for anything that `write_dataset` did not write."""
    with suppress(*_READ_ERRORS):
        if not path.is_file():  # reading a pipe would empty it
            return None
        if path.suffix.lower() == ".parquet":
            return json.loads(pl.read_parquet_metadata(path)[FORMAT])
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.comment)
    return None


def read_dataset(path: Path, players: Sequence[str] = ()) -> Arrays:
    """A file's arrays, with only the decisions of these players if any are named."""
    header = stored_header(path)
    check_version(path, header, VERSION, FORMAT)
    check_version(path, header, layout.VERSION, FORMAT, "observation_version")
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".parquet":
                found = {each.name: each.to_numpy() for each in pl.read_parquet(file)}
            else:
                found = dict(np.load(file))
    except Exception as error:  # zlib, zipfile, NumPy and Polars each have their own
        raise InputError(f"{printable(path)} is damaged ({printable(error)}).") from error
    check_players(players, set(found["player"].tolist()))
    rows = np.isin(found["player"], players) if players else slice(None)
    return {name: column[rows] for name, column in found.items()}
