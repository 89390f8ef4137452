"""Protocols, the question generator, and putting questions to a model."""
