"""Views and forms, with a module for each feature."""
