"""Describes the public interface of whichever rummy-env is importable.

With a release first on PYTHONPATH, this writes what `test_interface.py` holds later code to:

    python tests/released/describe.py tests/released/interface-COMMIT.json

Never write a release's file again from later code.
"""

import argparse
import contextlib
import dataclasses
import enum
import importlib
import inspect
import io
import json
import os
import pkgutil
import re
import tempfile
import traceback
import typing
from collections.abc import Mapping
from pathlib import Path

PACKAGES = ("rummy_env", "rummy_agents", "rummy_experiments")
# In no `__all__`: the manual speaks of them, or public functions hand them out. The classes that
# public signatures and fields are annotated with are found without being listed.
ALSO_PUBLIC = (
    "rummy_env.actions.ACTION_COUNT",
    "rummy_env.actions.ACTION_NAMES",
    "rummy_env.actions.FORFEIT",
    "rummy_env.aec.RummyEnv",
    "rummy_env.jit.Struct",
    "rummy_env.jit.local_record",
    "rummy_env.layout.Field",
    "rummy_env.moves.Event",
    "rummy_env.snapshot.Snapshot",
    "rummy_agents.single_seat.gym.SingleSeatEnv",
    "rummy_agents.single_seat.gym.SingleSeatVectorEnv",
    "rummy_agents.single_seat.sb3.RummyVecEnv",
    "rummy_experiments.cli.main",
)
SPECIAL_METHODS = (
    "__call__",
    "__contains__",
    "__enter__",
    "__exit__",
    "__getitem__",
    "__iter__",
    "__len__",
)
VALUE_KINDS = {bool: "flag", int: "int", float: "float"}

HAND = "AS 6S 10S 2H 5H 8H QH 3D 9D KD 4C 9C JC"
ASK = ["advise", HAND, "--wild", "7D", "--open", "QS"]
FILES = {
    "hands.csv": f"hand,wild,open,action\n{HAND},7D,QS,drop\n",
    "recipe.toml": (
        "steps = 16\ntables = 4\nrollout = 4\nbatch = 16\ncard_width = 8\ntable_width = 8\n"
        'evaluations = 1\nevaluation_deals = 2\nevaluate_against = ["mindist"]\n'
    ),
}
# In this order and in one folder, each with --json.
RUNS = {
    "hand": ["hand", HAND, "--wild", "7"],
    "hand of 14": ["hand", f"{HAND} QS", "--wild", "7D", "--taken", "QS"],
    "hand in groups": ["hand", "4S 5S 6S | KS KD KC KH | 2H 2C 2D | 9H 9D 9C", "--wild", "7"],
    "hand --file": "hand --file hands.csv",
    "hand --file --out": "hand --file hands.csv --out verdicts.csv",
    "advise": [*ASK, "--max-playouts", "768"],
    "advise --fast": [*ASK, "--fast"],
    "advise in a pool": [*ASK, "--max-playouts", "768", "--set", "match=pool101", "--scores=40,9"],
    "advise --file": "advise --file hands.csv --fast",
    "tournament": "tournament expert mindist --deals 4 --seed 0 --out games",
    "tournament of matches": "tournament expert mindist --deals 2 --seed 0 --set match=pool101",
    "replay": "replay games --game 0 --save game.json",
    "drop-study": "drop-study --out study --players 2 --deals 100 --rounds 1 --stronger expert",
    "bench": "bench --quick",
    "train": "train --out run --recipe recipe.toml --threads 1",
    "exploit": "exploit mindist --steps 1 --deals 2 --imitate none --threads 1",
}
# Which of these keys there are depends on what is installed.
OPTIONAL_KEYS = ("machine.versions.open", "machine.versions.rlcard")


def resolve(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).partition(".")[0] in PACKAGES


def plain(value):
    """A constant or a default as JSON, in a form that does not depend on where it is defined."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return Path(value).as_posix()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # A field's `meaning` is prose, which may be reworded.
        names = [field.name for field in dataclasses.fields(value) if field.name != "meaning"]
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    # What stands for "not given", whose class may have any name.
    return f"<{getattr(value, '__name__', 'marker')}>"


def parameters(function):
    """Each as [name, kind], or as [name, kind, default]."""
    return [
        [each.name, each.kind.name.lower()]
        + ([] if each.default is each.empty else [plain(each.default)])
        for each in inspect.signature(function).parameters.values()
    ]


def members(cls, inherited=False):
    """What a class offers. Those of other libraries' base classes count only if `inherited`."""
    found = {}
    for base in reversed(cls.__mro__):
        if inherited or is_ours(base):
            found |= vars(base)
    return {
        name: member
        for name, member in sorted(found.items())
        if not name.startswith("_") or name in SPECIAL_METHODS
    }


def field_names(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")]
    return list(getattr(cls, "_fields", ()))


def describe_class(cls, inherited):
    bases = [base.__name__ for base in cls.__mro__[1:-1] if not base.__name__.startswith("_")]
    entry = {"kind": "class", "bases": bases}
    if issubclass(cls, enum.Enum):
        entry["values"] = {name: plain(each.value) for name, each in cls.__members__.items()}
    elif not getattr(cls, "_is_protocol", False):
        with contextlib.suppress(ValueError):  # a plain exception has no signature
            entry["parameters"] = parameters(cls)
    entry |= {"fields": field_names(cls), "is_tuple": issubclass(cls, tuple)}
    entry["abstract"] = sorted(getattr(cls, "__abstractmethods__", ()))
    entry |= {"methods": {}, "properties": [], "constants": {}}
    for name, member in members(cls, inherited).items():
        if name in entry["fields"] or name in entry.get("values", ()):
            continue
        if isinstance(member, classmethod | staticmethod):
            entry["methods"][name] = {"on": "class", "parameters": parameters(getattr(cls, name))}
        elif inspect.isfunction(member):
            entry["methods"][name] = {"on": "instance", "parameters": parameters(member)[1:]}
        elif hasattr(member, "__get__"):
            entry["properties"].append(name)
        else:
            entry["constants"][name] = plain(member)
    return {key: value for key, value in entry.items() if value or key == "parameters"}


def describe(thing, inherited=False):
    if inspect.ismodule(thing):
        return {"kind": "module"}
    if inspect.isclass(thing):
        return describe_class(thing, inherited)
    if callable(thing):
        return {"kind": "function", "parameters": parameters(thing)}
    return {"kind": "constant", "value": plain(thing)}


def modules():
    for name in PACKAGES:
        package = importlib.import_module(name)
        yield package
        for found in pkgutil.walk_packages(package.__path__, f"{name}."):
            if not found.name.endswith("__main__"):
                yield importlib.import_module(found.name)


def classes_in(hint):
    if inspect.isclass(hint) and is_ours(hint):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(part)


def handed_out(thing, known_classes):
    """Our classes that a function returns, or that a class's fields and methods give."""
    if inspect.isclass(thing):
        hints = typing.get_type_hints(thing, localns=known_classes) if field_names(thing) else {}
        for name in field_names(thing):
            yield from classes_in(hints[name])
        for member in members(thing).values():
            function = getattr(member, "fget", getattr(member, "__func__", member))
            yield from handed_out(function, known_classes) if inspect.isfunction(function) else ()
    elif inspect.isfunction(thing):
        hint = thing.__annotations__.get("return")
        if isinstance(hint, str):
            hint = eval(hint, thing.__globals__, known_classes)
        yield from classes_in(hint)


def home(path, thing, loaded):
    """The path at which a thing is defined. A constant's is read from the source."""
    module, _, name = path.rpartition(".")
    if inspect.ismodule(thing):
        return path
    if callable(thing):
        return f"{thing.__module__}.{thing.__name__}"
    for each in [importlib.import_module(module), *loaded]:
        is_same = vars(each).get(name) is thing
        if is_same and re.search(rf"^{name}\b[^=\n]*= ", inspect.getsource(each), re.MULTILINE):
            return f"{each.__name__}.{name}"
    return path


def names():
    """By the path of its definition: each public thing, and the paths that export it."""
    loaded = list(modules())
    exporters = [m for m in loaded if hasattr(m, "__path__") or m.__name__ == "rummy_env.layout"]
    paths = [f"{m.__name__}.{name}" for m in exporters for name in getattr(m, "__all__", ())]
    known_classes = {name: resolve(f"rummy_env.{name}") for name in ("Record", "Tables", "View")}
    found, pending = {}, [*paths, *ALSO_PUBLIC]
    while pending:
        thing = resolve(path := pending.pop())
        defined = home(path, thing, loaded)
        if defined not in found:
            found[defined] = {"exported": []} | describe(thing)
            pending += [f"{c.__module__}.{c.__name__}" for c in handed_out(thing, known_classes)]
        if path != defined:
            found[defined]["exported"] = sorted({path, *found[defined]["exported"]})
    return dict(sorted(found.items()))


def instances():
    """By class name: one of each public class that sets attributes as it goes."""
    import gymnasium
    import numpy as np
    import pettingzoo

    import rummy_agents
    import rummy_env

    aec = pettingzoo.make("aec", "rummy_env/indian_rummy-v0", players=3).unwrapped
    aec.reset(seed=0)
    tables = rummy_env.Tables(1)
    tables.reset()
    made = [
        aec,
        gymnasium.make("rummy_agents:IndianRummy-v0").unwrapped,
        gymnasium.make_vec("rummy_agents:IndianRummy-v0", 2).unwrapped,
        rummy_agents.make_vec_env(2),
        rummy_agents.Seating(tables, ["random"], [0, 0], np.random.default_rng(0)),
        rummy_agents.AgentError("label", 0, "cause"),
    ]
    return {type(each).__name__: each for each in made}


def attributes():
    return {
        name: sorted(key for key in vars(each) if not key.startswith("_"))
        for name, each in instances().items()
    }


def outcome_fields():
    """The columns of `Turn.outcome`."""
    kind = resolve("rummy_env.Tables")(1).reset().outcome.dtype
    return {name: [kind[name].base.name, *kind[name].shape] for name in kind.names}


def environments():
    """What each registered id makes."""
    import gymnasium
    import pettingzoo

    import rummy_agents  # noqa: F401

    spec = gymnasium.spec("IndianRummy-v0")
    aec = pettingzoo.make("aec", "rummy_env/indian_rummy-v0")
    return {
        "IndianRummy-v0": spec.entry_point.replace(":", "."),
        "IndianRummy-v0, vector": spec.vector_entry_point.replace(":", "."),
        "rummy_env/indian_rummy-v0": "{0.__module__}.{0.__name__}".format(type(aec.unwrapped)),
    }


def describe_command(command):
    entry = {"arguments": [], "options": {}}
    for each in command.params:
        facts = {
            "type": VALUE_KINDS.get(each.type_descriptor.annotation, "text"),
            "default": plain(each.default),
            "required": each.required,
            "many": each.multiple or each.nargs == -1,
            "range": [getattr(each, bound, None) for bound in ("min", "max")],
        }
        if each.param_type_name == "argument":
            entry["arguments"].append(facts)
            continue
        for flag in [*each.opts, *each.secondary_opts]:
            entry["options"][flag] = facts | {"takes_value": not each.is_flag}
    return entry


def commands():
    import typer.main

    root = typer.main.get_command(resolve("rummy_experiments.cli.build_app")())
    found = {"rummy": root} | {f"rummy {name}": each for name, each in root.commands.items()}
    return {name: describe_command(command) for name, command in found.items()}


def key_paths(value, path=""):
    """Such as "standings[].agent", for every key at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield (inner := f"{path}.{key}" if path else key)
            yield from key_paths(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def json_keys(runs=RUNS):
    """By run: its keys, or the text of its failure. Commands change the process's settings."""
    main, found = resolve("rummy_experiments.cli.main"), {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, text in FILES.items():
            Path(name).write_text(text)
        for name, words in runs.items():
            out, err = io.StringIO(), io.StringIO()
            try:
                with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                    try:
                        main([*(words.split() if isinstance(words, str) else words), "--json"])
                    except SystemExit as stop:
                        if stop.code:
                            raise RuntimeError(f"exit status {stop.code}") from None
                keys = set(key_paths(json.loads(out.getvalue())))
                found[name] = sorted(key for key in keys if not key.startswith(OPTIONAL_KEYS))
            except Exception:
                found[name] = err.getvalue() + traceback.format_exc()
    return found


def as_text(value, indent=""):
    """JSON with as much on each line as fits in 100 columns."""
    text, inner = json.dumps(value), indent + " "
    if len(text) <= 100 or not isinstance(value, dict | list):
        return text
    if isinstance(value, list):
        lines = [inner + json.dumps(item) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    lines = [
        f"{inner}{json.dumps(key)}: "
        + (json.dumps(item) if key.startswith("-") else as_text(item, inner))
        for key, item in value.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main():
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--json-keys", action="store_true", help="only run the commands, but bench")
    given = parser.parse_args()
    if given.json_keys:
        given.out.write_text(as_text(json_keys({k: RUNS[k] for k in RUNS if k != "bench"})))
        return
    interface = {
        "names": names(),
        "attributes": attributes(),
        "outcome_fields": outcome_fields(),
        "environments": environments(),
        "commands": commands(),
        "json_keys": json_keys(),
    }
    for name, keys in interface["json_keys"].items():
        if isinstance(keys, str):
            raise SystemExit(f"The run {name!r} failed:\n{keys}")
    given.out.write_text(as_text(interface) + "\n")


if __name__ == "__main__":
    main()
