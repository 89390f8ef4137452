"""From banks to scores: experiments, runs, answers and results. Internal."""
