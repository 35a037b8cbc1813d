"""What `dqn.py` needs to train the board network: its frames, targets and loss."""
