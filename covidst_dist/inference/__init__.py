"""Fitting: a model and a panel give a posterior."""
