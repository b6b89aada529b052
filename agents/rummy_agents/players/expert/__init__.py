"""`expert`: a heuristic for draws and discards, and a value network for drops."""
