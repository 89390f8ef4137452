"""Long work, cut into leased chunks. The database is the record; the broker only wakes workers."""
