"""The exact solver: distance, outs and points of the 13 cards left by each discard from 14."""
