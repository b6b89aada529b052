"""Writes docs/reference.md from the docstrings of the public interface."""

import dataclasses
import enum
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docstring_parser

import rummy_agents
import rummy_env
import rummy_experiments
from rummy_agents import sb3
from rummy_env import layout, render
from rummy_env.aec import RummyEnv
from rummy_env.analysis import Hand

PAGE = Path(__file__).resolve().parents[1] / "docs/reference.md"
PUBLIC = {
    rummy_env: [name for name in rummy_env.__all__ if name != "layout"],
    layout: ["fields", "split", "scaled", "unscaled", "spec", "size"],
    render: ["render_text", "render_image"],
    rummy_agents: rummy_agents.__all__,
    sb3: ["CardPolicy", "SelfPlay"],
    rummy_experiments: rummy_experiments.__all__,
}
RETURNED = {"env": RummyEnv, "analyze": Hand}  # public classes that only a function gives out
INTRODUCTION = """# Reference

This page gives the whole docstring of each public function and class, as `help()` does.
[Compiled agents](lowlevel.md) covers `rummy_env.lowlevel`. The examples run as tests, after
`import rummy_env, rummy_agents, rummy_experiments`. `make reference` writes this page."""


def exported(module: Any) -> Iterator[tuple[str, Any]]:
    for name in PUBLIC[module]:
        yield name, getattr(module, name)
        if returned := RETURNED.get(name):
            yield returned.__name__, returned


def members(owner: Any) -> Iterator[tuple[str, Any]]:
    """The public methods and properties of a class, except those that a library documents."""
    for name, member in vars(owner).items() if inspect.isclass(owner) else ():
        is_public = not name.startswith("_")
        is_a_librarys = not member.__doc__ and any(hasattr(base, name) for base in owner.__bases__)
        is_callable = inspect.isroutine(member) or isinstance(member, property)
        if is_public and is_callable and not is_a_librarys:
            yield name, getattr(owner, name)


def docstring(name: str, thing: Any) -> docstring_parser.Docstring:
    text = thing.__doc__ or ""
    if not text.strip() or text.startswith(f"{name}("):  # a data class makes up one of that form
        raise ValueError(f"{name} has no docstring.")
    return docstring_parser.parse(text, docstring_parser.DocstringStyle.GOOGLE)


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def paragraphs(doc: docstring_parser.Docstring) -> list[str]:
    parts = [doc.short_description, doc.long_description]
    text = ("\n\n" if doc.blank_after_short_description else "\n").join(filter(None, parts))
    return [one_line(each) for each in text.split("\n\n")]


def signature(thing: Any) -> inspect.Signature:
    """Without `self` or annotations."""
    given = inspect.signature(thing).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in given if p.name != "self"])


def entry(name: str, thing: Any) -> Iterator[str]:
    """The paragraphs about one exported name."""
    doc = docstring(name, thing)
    yield f"### `{name}`"
    if inspect.isfunction(thing) or doc.params:
        yield f"`{name}{signature(thing)}`"
    yield from paragraphs(doc)
    if isinstance(thing, enum.EnumType):
        yield f"Its members are {_listed(list(thing.__members__))}."
    elif dataclasses.is_dataclass(thing):
        fields = [each.name for each in dataclasses.fields(thing) if not each.name.startswith("_")]
        yield f"Its fields are {_listed(fields)}."
    if doc.params:
        yield "\n".join(arguments(name, thing, doc))
    if doc.returns:
        yield f"Returns: {one_line(doc.returns.description)}"
    for example in doc.examples:
        yield f"```pycon\n{example.description}\n```"
    if lines := [member_line(name, *each) for each in members(thing)]:
        yield "Methods and properties:"
        yield "\n".join(lines)


def arguments(name: str, thing: Any, doc: docstring_parser.Docstring) -> list[str]:
    given = set(signature(thing).parameters)
    told = {each.arg_name: one_line(each.description) for each in doc.params}
    # The entry of one argument may also explain others.
    mentioned = set(re.findall(r"`(\w+)`", " ".join(told.values())))
    if wrong := (given - told.keys() - mentioned) | (told.keys() - given):
        raise ValueError(f"The Args of {name} differ in {sorted(wrong)}.")
    return [f"- `{key}`: {text}" for key, text in told.items()]


def member_line(owner: str, name: str, member: Any) -> str:
    text = " ".join(paragraphs(docstring(f"{owner}.{name}", member)))
    call = "" if isinstance(member, property) else signature(member)
    return f"- `{owner if inspect.ismethod(member) else ''}.{name}{call}`: {text}"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def page() -> str:
    """Raises `ValueError` for a missing docstring, or `Args` that do not fit the signature."""
    parts = [INTRODUCTION]
    for module in PUBLIC:
        things = dict(exported(module))
        numbers = {name: value for name, value in things.items() if isinstance(value, int)}
        parts += [f"## `{module.__name__}`", *paragraphs(docstring(module.__name__, module))]
        if numbers:
            parts.append(f"Constants: {_listed([f'{n}={v}' for n, v in numbers.items()])}.")
        for name, thing in things.items():
            parts += () if name in numbers else entry(name, thing)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
