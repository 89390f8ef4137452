"""Extracting events and judging their pairs."""
