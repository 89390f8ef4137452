"""Locks, short transactions, and rows that are hidden while they are written or erased."""
