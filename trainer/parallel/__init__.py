"""Spreads a run over threads and, under torchrun, over processes."""
