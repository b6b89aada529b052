"""`rummy play`: a person against agents, in the terminal or in the browser."""
