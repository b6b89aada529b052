from typing import Annotated, Required, TypedDict

import numpy as np
import pytest

from rummy_env import InputError
from rummy_env.checks import Positive, between, typed_fields


class Inner(TypedDict):
    name: str


class Settings(TypedDict, total=False):
    seats: Required[Annotated[int, between(2, 6)]]
    share: Annotated[float, between(0, 1)] | None
    width: Positive
    lineups: list[list[str]]
    hints: bool
    inner: Inner


def test_values_come_back_as_plain_python():
    given = {"seats": np.int8(3), "share": 1, "lineups": (("a",),), "other": 0}
    found = typed_fields(given, Settings)
    assert found == {"seats": 3, "share": 1.0, "lineups": [["a"]]}
    assert (type(found["seats"]), type(found["share"])) == (int, float)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seats": 7}, "seats must be a whole number from 2 to 6, not 7."),
        ({"seats": True}, "seats must be a whole number from 2 to 6, not True."),
        ({"share": float("nan")}, "share must be a number from 0 to 1, not nan."),
        ({"width": float("inf")}, "width must be a number above 0, not inf."),
        ({"lineups": ["a"]}, "lineups must be a list of lists of texts, not ['a']."),
        ({"hints": 1}, "hints must be true or false, not 1."),
        ({"inner": {}}, "inner must be a table with 'name' (a text), not {}."),
        ({"shar": 1}, "Unknown setting 'shar'. Did you mean 'share'?"),
    ],
)
def test_a_refusal_names_the_key_what_is_wanted_and_what_was_given(changes, message):
    with pytest.raises(InputError) as refusal:
        typed_fields({"seats": 2} | changes, Settings, "setting")
    assert str(refusal.value) == message


def test_a_missing_key_is_named():
    with pytest.raises(InputError, match="has no 'seats'"):
        typed_fields({}, Settings)
