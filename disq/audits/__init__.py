"""Auditing a bank: its suspect questions, a sample to check, and what the checks imply."""
