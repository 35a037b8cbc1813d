"""The viewer. What it shows is worked out in `arena/review/`, which knows nothing of widgets."""
