"""Background jobs, split into leased chunks. The database holds all state."""
