"""The rule bot, which also answers when the network cannot."""
