"""Covariates from rasters, grids and satellite scenes."""
