"""Runs that come from files: run files, and other tools' answers."""
