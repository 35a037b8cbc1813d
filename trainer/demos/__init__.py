"""Learning from recorded games: reading them, cloning, and offline fitted Q iteration."""
