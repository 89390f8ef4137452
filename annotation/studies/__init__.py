"""Verification studies."""
