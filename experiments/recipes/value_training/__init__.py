"""Trains the networks that value moves, by self-play with the luck taken out of the targets."""
