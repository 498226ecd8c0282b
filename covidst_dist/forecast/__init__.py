"""Forecasts from past weeks alone: the forecasters, their ensemble and their scores."""
