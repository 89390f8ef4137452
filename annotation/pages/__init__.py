"""Views and forms, with a module or folder for each feature."""
