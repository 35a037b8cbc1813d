"""The game as a bot knows it: state, commands, protocol and the actions on offer."""
