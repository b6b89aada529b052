"""The value model: what each move is worth, by networks that read only the observation.

experiments/results/values-v2/README.md says how the networks were trained. The order of the
columns that the `write_` functions fill is fixed by the shipped weights, and version 1 reads only
the first of them.

card_sets        sets of cards as the bits of an int, and the runs and sets among them
rules            a table's rules as the networks read them, and those that they were trained for
hand_features    13 cards, as the networks read them
belief_features  what an opponent's moves say about each card, and so the seat's belief state
afterstates      the hands that each discard would leave
model            the three networks put together, and a value for each action
match_equity     from a value in points to the probability of winning a match
critic, luck     a critic that sees every hand, and the luck of the cards that it measures
"""
