"""Fast Bayesian disease mapping."""
