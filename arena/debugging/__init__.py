"""Runs a bot again on the turns of a recorded game, to debug or profile it."""
