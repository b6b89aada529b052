"""Cards, melds, rules and illegal moves, as people write and read them."""
