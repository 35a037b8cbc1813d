"""DQN by self-play, and the methods of the lectures."""
