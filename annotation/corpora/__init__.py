"""Importing, reading and exporting corpora."""
