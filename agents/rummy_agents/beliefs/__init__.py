"""Determinization: dealing the cards that a seat cannot see."""
