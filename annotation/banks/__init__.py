"""Freezing and exporting banks."""
