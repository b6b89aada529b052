"""The exact solver: distance, outs and points of the 13 cards left by each discard from 14.

Call `load_hand`, then a `solve_` function with a bitboard of the `wanted` discards, and read the
results from the `Solver`. Thirteen cards are solved as 14, with a printed joker to discard.

    distance       the fewest cards to swap for a valid hand
    out            a card whose draw lowers the distance
    pure sequence  one in which no joker stands in for another card
    natural        a card that is not a joker
    twin           the same card from the other deck
    partial meld   two or more cards of one meld: 4H 6H has a length of 3 places, and one gap
    combination    partial melds that share no card; a node of either search
    deadwood       the naturals that a combination leaves over
    single         a deadwood card that starts a meld by itself, with two gaps

Read the files in this order. Their worked hands have sevens wild.

    bitboards       sets of cards as bits
    distance_table  the formula for one combination's distance and outs, as a lookup table
    shapes          a lookup table of every partial meld
    melds           the partial melds of one hand, and the `Solver` record
    points          depth-first search for the lowest points, and so for validity
    arrangement     the melds behind those points, laid out as lists of cards
    distance        branch and bound for the combinations with the lowest distance
    outs            the union of those combinations' outs
    simd            the inner loops, as vector instructions
"""
