"""Importing a corpus, from a command or an upload. One with pairs also becomes a bank."""
