"""From corpora to banks: events, verdicts, studies, labels, people and jobs. Internal."""
