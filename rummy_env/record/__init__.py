"""`Record`: a deal or a match in a form that replays exactly."""

from rummy_env.record.record import Record

__all__ = ["Record"]
