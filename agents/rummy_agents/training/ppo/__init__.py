"""PPO for rummy: the network, its loss, and the league that it trains against."""
