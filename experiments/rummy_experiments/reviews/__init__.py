"""Reviews of real games: what each player got wrong, and what it cost."""

from rummy_experiments.reviews.running import review

__all__ = ["review"]
