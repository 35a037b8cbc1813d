"""The policy file, its two runtimes, and choosing without collisions."""
