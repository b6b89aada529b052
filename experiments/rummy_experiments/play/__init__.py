"""`rummy play`: a person against agents, in the terminal."""
