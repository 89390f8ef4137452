"""Launching experiments, and asking their questions."""
