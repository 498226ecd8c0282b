"""Scoring: a posterior gives criteria, a verdict and a place in a ranking."""
