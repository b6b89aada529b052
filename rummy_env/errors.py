"""The error for bad input, and the warning for doubtful input."""


class InputError(ValueError):
    """The caller's input is at fault, and the message says how. Any other error may be a bug."""


class InputWarning(UserWarning):
    """Something in the caller's input was assumed or ignored."""
