"""The drop study: what playing on is worth, and a card that says when to drop."""
