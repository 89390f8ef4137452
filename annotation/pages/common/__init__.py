"""What all pages share: view helpers and middleware."""
