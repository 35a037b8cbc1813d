"""The networks that stand for Q, and what they need to be trained."""
