"""The game on this side of the pipe: engine, maps, replays, referee and ratings."""
