"""Audits: finding a bank's doubtful questions, having people decide them, and its next version."""
