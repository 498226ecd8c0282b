"""Least-squares regressions of log rates, to hold the Bayesian models against."""
