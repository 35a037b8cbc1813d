"""Learning from others: from recorded games, by cloning or offline, and from a teacher."""
