"""Keeping data: upgrades, backups, checks and deleting. It works on the models of both apps."""
