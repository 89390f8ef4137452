"""What every feature stands on: accounts, access, jobs, storage, endpoints and protocols."""
