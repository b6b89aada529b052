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
from rummy_env.aec import RummyEnv
from rummy_env.analysis import Hand

PAGE = Path(__file__).resolve().parents[1] / "docs/reference.md"
PACKAGES = (rummy_env, rummy_agents, rummy_experiments)
RETURNED = {"env": RummyEnv, "analyze": Hand}  # public classes that only a function gives out
LINE_BREAK = "\\\n"
INTRODUCTION = """# Reference

`make reference` writes this from the docstrings: the first sentence on each name and argument.
`help()` gives the rest, and shows which arguments must be named."""


def exported(package: Any) -> Iterator[tuple[str, Any]]:
    for name in package.__all__:
        yield name, getattr(package, name)
        if returned := RETURNED.get(name):
            yield returned.__name__, returned


def members(owner: Any) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that a class defines itself."""
    for name, member in vars(owner).items() if inspect.isclass(owner) else ():
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
            yield name, getattr(owner, name)


def docstring(name: str, thing: Any) -> docstring_parser.Docstring:
    text = thing.__doc__ or ""
    if not text.strip() or text.startswith(f"{name}("):  # a data class makes up one of that form
        raise ValueError(f"{name} has no docstring.")
    return docstring_parser.parse(text, docstring_parser.DocstringStyle.GOOGLE)


def sentences(text: str | None) -> list[str]:
    return re.split(r"(?<=\.) ", " ".join((text or "").split()))


def signature(thing: Any) -> inspect.Signature:
    """Without `self` or annotations."""
    given = inspect.signature(thing).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in given if p.name != "self"])


def entry(name: str, thing: Any) -> Iterator[str]:
    """The paragraphs about one exported name."""
    doc = docstring(name, thing)
    summary = sentences(doc.description)[0]
    if isinstance(thing, enum.EnumType):
        summary += f" Members: {_listed(list(thing.__members__))}."
    elif dataclasses.is_dataclass(thing):
        fields = [each.name for each in dataclasses.fields(thing) if not each.name.startswith("_")]
        summary += f" Fields: {_listed(fields)}."
    is_short = inspect.isfunction(thing) and not doc.params
    yield f"### `{name}{signature(thing) if is_short else ''}`"
    yield summary
    if doc.params:
        yield "\n".join(arguments(name, thing, doc))
    yield LINE_BREAK.join(member_line(name, *each) for each in members(thing))


def arguments(name: str, thing: Any, doc: docstring_parser.Docstring) -> list[str]:
    given, told = signature(thing).parameters, {p.arg_name: p.description for p in doc.params}
    for text in list(told.values()):  # the entry of one argument may also explain others
        for sentence in sentences(text):
            told |= {k: sentence for k in given.keys() - told.keys() if f"`{k}`" in sentence}
    if given.keys() != told.keys():
        raise ValueError(f"The Args of {name} differ in {sorted(given.keys() ^ told.keys())}.")
    return [f"- `{each}`: {sentences(told[key])[0]}" for key, each in given.items()]


def member_line(owner: str, name: str, member: Any) -> str:
    summary = sentences(docstring(f"{owner}.{name}", member).description)[0]
    call = "" if isinstance(member, property) else signature(member)
    return f"`{owner if inspect.ismethod(member) else ''}.{name}{call}`: {summary}"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def page() -> str:
    """Raises `ValueError` for a missing docstring, or `Args` that do not fit the signature."""
    paragraphs = [INTRODUCTION]
    for package in PACKAGES:
        things = dict(exported(package))
        numbers = {name: value for name, value in things.items() if isinstance(value, int)}
        paragraphs.append(f"## `{package.__name__}`")
        if numbers:
            paragraphs.append(f"Constants: {_listed([f'{n}={v}' for n, v in numbers.items()])}.")
        for name, thing in things.items():
            paragraphs += () if name in numbers else entry(name, thing)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
