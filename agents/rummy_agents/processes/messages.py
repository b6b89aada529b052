"""Messages on the pipes of a `Child` that is one of our own programs, and so may send pickles."""

import os
import pickle
import sys
from typing import Any, BinaryIO


def private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """In the child: its input and output, moved to where `print` and `input` cannot reach them."""
    pipes = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return pipes


def framed(message: object) -> bytes:
    """One message, after its length."""
    data = pickle.dumps(message)
    return len(data).to_bytes(8) + data


def receive(pipe: Any) -> bytes | None:
    """Read one message, or None once the other end is gone."""
    length = _read(pipe, 8)
    return None if length is None else _read(pipe, int.from_bytes(length))


def _read(pipe: BinaryIO, size: int) -> bytes | None:
    data = bytearray()
    while len(data) < size:
        chunk = pipe.read(size - len(data))
        if not chunk:
            return None
        data += chunk
    return bytes(data)
