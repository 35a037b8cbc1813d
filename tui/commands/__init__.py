"""One module for each subcommand: a dataclass of flags, and a `main` that takes the arguments."""
