"""Finding a corpus's events and candidate pairs."""
