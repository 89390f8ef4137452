"""Pages for those who run a study, those who label in it, and those who read its results."""
