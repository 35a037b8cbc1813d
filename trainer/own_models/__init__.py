"""Exports a user's own torch or Stable-Baselines3 model as a policy file."""
