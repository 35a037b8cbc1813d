"""The exact rules of one turn. `arena/engine/` compiles them, and the bot looks ahead with them."""
