"""Text, charts and progress for a plain terminal."""
