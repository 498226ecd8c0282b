"""The sampler of clustered coefficients. `sweep.py` explains the method."""
