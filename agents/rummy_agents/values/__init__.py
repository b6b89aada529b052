"""What each move is worth. experiments/results/values-v1/README.md has the method.

card_sets        runs and sets among the bits of an int
hand_features    13 cards, as the networks read them
belief_features  what an opponent's moves say about each card
reading          a position as its seat judges it: the odds of each card, and the table
options          the discards that a card drawn or taken would open
judge            the networks, put together
moves            from there to a value for each action
"""
