"""Discursive Socratic Questioning, without Django."""
