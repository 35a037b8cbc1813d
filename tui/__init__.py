"""All that a person sees: the luxkit command, screens and progress."""
