"""Today's interface holds all of the release's. `describe.py` wrote the file from the release."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest

from released import describe

RELEASED = json.loads((Path(__file__).parent / "interface-f36b64b.json").read_text())
POSITIONAL = ("positional_only", "positional_or_keyword")
NAMED = ("positional_or_keyword", "keyword_only")
VARIADIC = ("var_positional", "var_keyword")
WIDER = (("int", "float"), ("int", "text"))  # the second takes whatever the first did


def call_breaks(old, new):
    """Why a call that bound to the old parameters would not bind, or would mean something else."""
    by_name = {each[0]: each for each in new if each[1] in NAMED}
    by_place = [each for each in new if each[1] in POSITIONAL]
    kept = []
    for place, (name, kind, *default) in enumerate(old):
        if kind in VARIADIC:
            if kind not in [each[1] for each in new]:
                yield f"{kind} {name} is gone"
            elif kind == "var_positional" and len(by_place) > place:
                yield f"a new parameter takes the place of *{name}"
            continue
        at_place = by_place[place] if place < len(by_place) else None
        now = at_place if kind == "positional_only" else by_name.get(name)
        kept.append(now)
        if now is None:
            yield f"parameter {name} is gone"
        elif kind in POSITIONAL and now is not at_place:
            yield f"parameter {name} is no longer at position {place}"
        elif default and now[2:] != default:
            yield f"the default of {name} was {default}, and is {now[2:]}"
    for each in new:
        if each not in kept and each[1] not in VARIADIC and len(each) < 3:
            yield f"the new parameter {each[0]} is required"


def holds(old, new):
    """Whether a value is the same, but for added keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and holds(item, new[key]) for key, item in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(holds, old, new))
    return type(old) is type(new) and old == new


def name_breaks(old, new):
    if old["kind"] != new["kind"]:
        yield f"a {old['kind']} has become a {new['kind']}"
        return
    if "parameters" in old:
        yield from call_breaks(old["parameters"], new.get("parameters", []))
    if not holds(old.get("value"), new.get("value")):
        yield f"the value was {old['value']}, and is {new.get('value')}"
    for part in ("values", "constants"):
        for name, value in old.get(part, {}).items():
            if not holds({name: value}, new.get(part, {})):
                yield f"{name} is no longer {value}"
    for base in set(old.get("bases", ())) - set(new.get("bases", ())):
        yield f"it is no longer a {base}"
    for name in set(new.get("abstract", ())) - set(old.get("abstract", ())):
        yield f"subclasses must now define {name}"
    if old.get("is_tuple") and old["fields"] != new.get("fields"):
        yield f"it no longer unpacks as {old['fields']}"
    for name in set(old.get("fields", ())) - set(new.get("fields", ())):
        yield f"field {name} is gone"
    readable = {*new.get("fields", ()), *new.get("properties", ()), *new.get("constants", ())}
    for name in set(old.get("properties", ())) - readable:
        yield f"property {name} is gone"
    for name, method in old.get("methods", {}).items():
        if (now := new.get("methods", {}).get(name)) is None:
            yield f"method {name} is gone"
        elif (method["on"], now["on"]) == ("class", "instance"):
            yield f"method {name} now needs an instance"
        else:
            for why in call_breaks(method["parameters"], now["parameters"]):
                yield f"{name}: {why}"


def parameter_breaks(label, old, new):
    for fact in ("type", "takes_value"):
        if old.get(fact) != new.get(fact) and (old[fact], new[fact]) not in WIDER:
            yield f"{label}: {fact} was {old[fact]}, and is {new[fact]}"
    if not old["required"] and (new["required"] or old["default"] != new["default"]):
        yield f"{label} no longer defaults to {old['default']}"
    if old["many"] and not new["many"]:
        yield f"{label} no longer takes many values"
    for sign, was, now in zip((1, -1), old["range"], new["range"], strict=True):
        if now is not None and (was is None or sign * now > sign * was):
            yield f"{label}: the range was {old['range']}, and is {new['range']}"


def command_breaks(old, new):
    was, now = (
        {f"argument {at}": facts for at, facts in enumerate(each["arguments"])} | each["options"]
        for each in (old, new)
    )
    for label, facts in was.items():
        yield from (
            parameter_breaks(label, facts, now[label]) if label in now else [f"{label} is gone"]
        )
    for label in now.keys() - was.keys():
        if now[label]["required"]:
            yield f"the new {label} is required"


@pytest.fixture(scope="module")
def instances():
    return describe.instances()


@pytest.fixture(scope="module")
def commands():
    return describe.commands()


@pytest.fixture(scope="module")
def json_keys(tmp_path_factory):
    out = tmp_path_factory.mktemp("released") / "keys.json"
    subprocess.run([sys.executable, describe.__file__, "--json-keys", out], check=True)
    return json.loads(out.read_text())


@pytest.mark.parametrize("path", RELEASED["names"])
def test_a_name_is_one_object_under_all_its_paths(path):
    thing = describe.resolve(path)
    for exported in RELEASED["names"][path]["exported"]:
        assert describe.resolve(exported) is thing, exported


@pytest.mark.parametrize("path", RELEASED["names"])
def test_a_name_offers_all_that_it_did(path):
    old = RELEASED["names"][path]
    thing = describe.resolve(next(iter(old["exported"]), path))
    assert list(name_breaks(old, describe.describe(thing, inherited=True))) == []


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_instances_keep_their_attributes(name, instances):
    assert [
        each for each in RELEASED["attributes"][name] if not hasattr(instances[name], each)
    ] == []


def test_outcomes_keep_their_columns():
    now = describe.outcome_fields()
    assert {name: now.get(name) for name in RELEASED["outcome_fields"]} == RELEASED[
        "outcome_fields"
    ]


@pytest.mark.parametrize("name", RELEASED["environments"])
def test_an_id_makes_the_same_class(name):
    made = describe.resolve(describe.environments()[name])
    assert made is describe.resolve(RELEASED["environments"][name])


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_keeps_its_arguments_and_flags(name, commands):
    assert list(command_breaks(RELEASED["commands"][name], commands[name])) == []


# test_bench.py checks the keys of `bench`, on the slow run that it makes anyway.
@pytest.mark.parametrize("run", [run for run in RELEASED["json_keys"] if run != "bench"])
def test_a_command_keeps_its_json_keys(run, json_keys):
    assert isinstance(json_keys[run], list), json_keys[run]
    assert [key for key in RELEASED["json_keys"][run] if key not in json_keys[run]] == []


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, *, c=2: 0, False),
        (lambda a=0, b=1, d=3, *, e=4, c=2: 0, False),
        (lambda a, b=1, c=2: 0, False),
        (lambda a, d=3, b=1, *, c=2: 0, True),
        (lambda a, b=5, *, c=2: 0, True),
        (lambda a, b, *, c=2: 0, True),
        (lambda x, b=1, *, c=2: 0, True),
        (lambda a, /, b=1, *, c=2: 0, True),
        (lambda a, *, b=1, c=2: 0, True),
        (lambda a, b=1: 0, True),
        (lambda a, b=1, *, c=2, d: 0, True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(changed, breaks):
    old = describe.describe(lambda a, b=1, *, c=2: 0)
    assert bool(list(name_breaks(old, describe.describe(changed)))) == breaks


def test_the_comparison_misses_no_lost_method_member_or_flag():
    for old, part, name, compare in [
        (RELEASED["names"]["rummy_env.tables.Tables"], "methods", "fork", name_breaks),
        (RELEASED["names"]["rummy_env.terms.Phase"], "values", "OVER", name_breaks),
        (RELEASED["commands"]["rummy hand"], "options", "--wild", command_breaks),
    ]:
        new = copy.deepcopy(old)
        del new[part][name]
        (why,) = compare(old, new)
        assert name in why
        assert list(compare(new, old)) == []
