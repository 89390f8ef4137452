"""The model servers that admins add."""
