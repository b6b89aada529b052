"""Reviews of real games: what each player got wrong, and what it cost."""
