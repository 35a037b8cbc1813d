"""Trains variants on equal budgets, and compares them on the same maps."""
