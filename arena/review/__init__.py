"""A game as it is shown and explained, in the terminal and on a page alike."""
