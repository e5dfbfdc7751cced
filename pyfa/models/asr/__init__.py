"""Estimators for recognition."""
