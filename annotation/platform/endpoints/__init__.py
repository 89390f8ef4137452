"""Model endpoints, and the choice of a model for a job."""
