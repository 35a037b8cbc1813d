"""What the network sees, and the surveys of a position that it is computed from."""
