"""The REST routes of runs, leaderboards and ceilings."""
