"""`python -m luxkit`, which is how `torchrun` starts the luxkit command."""

from luxkit.tui.cli import main

main()
