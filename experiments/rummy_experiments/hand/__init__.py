"""`rummy hand`: what a hand is worth, why it is not valid, and what to discard."""
