"""A user's drop function."""


def always(view):
    return True
