"""Wiring only: settings, addresses, the Celery app and the command line. Internal."""
