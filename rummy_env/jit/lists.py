"""Short lists of small numbers, which a kernel hands to Python in one `bytearray`.

That is several times as quick as reading them from a NumPy record, field by field.
"""

from rummy_env.jit import Array, compiled

END = 255  # closes a list
_END = bytes([END])


def read_lists(buffer: bytearray, size: int) -> list[bytearray]:
    """The lists in the first `size` bytes."""
    return buffer[: size - 1].split(_END)


@compiled
def put(buffer: bytearray, at: int, value: int) -> int:
    """Write one number, and return where the next goes. So do the others here."""
    buffer[at] = value
    return at + 1


@compiled
def put_list(buffer: bytearray, at: int, values: Array, size: int) -> int:
    for index in range(size):
        buffer[at + index] = values[index]
    return put(buffer, at + size, END)


@compiled
def put_counted(buffer: bytearray, at: int, counts: Array) -> int:
    """A list that holds each index as often as `counts` says."""
    for index in range(len(counts)):
        for _ in range(counts[index]):
            at = put(buffer, at, index)
    return put(buffer, at, END)


@compiled
def put_bits(buffer: bytearray, at: int, bits: int) -> int:
    """A list of the bits that are set."""
    for index in range(64):
        buffer[at] = index
        at += bits >> index & 1
    return put(buffer, at, END)
