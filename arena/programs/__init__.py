"""Other people's bots, as child processes."""
