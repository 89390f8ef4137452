"""Judges, which say whether a pair carries its relation, and their verdicts."""
