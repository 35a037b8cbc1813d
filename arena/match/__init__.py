"""Playing games: the referee, its players, and the official referee."""
