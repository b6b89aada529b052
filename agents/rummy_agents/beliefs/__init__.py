"""Beliefs about the cards that a seat cannot see, and sampling from them (determinization)."""
