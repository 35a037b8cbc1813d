"""`python -m tui`, which is how `torchrun` starts the luxkit command."""

from tui.cli import main

main()
