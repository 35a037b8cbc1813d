"""One module for each subcommand: a dataclass of flags with a `run` method."""
