import pytest

from rummy_env import InputError
from rummy_env.checks import check_version


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_up_to_the_newest_is_read(version):
    check_version("a.json", {"format": "notes", "version": version}, 3, "notes")


def test_a_format_without_a_name_may_leave_its_version_out():
    check_version("a.toml", {}, 1)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ({"format": "notes", "version": 4}, "a.json has version 4.*up to 3: upgrade rummy-env"),
        ({"format": "other", "version": 1}, 'lacks "format": "notes"'),
        ([], 'lacks "format": "notes"'),
        ({"format": "notes"}, "version must be a whole number"),
        *(({"format": "notes", "version": v}, "whole number") for v in (0, True, "1", 1.5)),
    ],
)
def test_another_format_or_a_newer_version_is_refused(stored, cause):
    with pytest.raises(InputError, match=cause):
        check_version("a.json", stored, 3, "notes")
