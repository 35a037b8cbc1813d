"""All that surrounds the algorithm: the folder, checkpoints, evaluation, export, progress."""
