"""Estimators for speaker verification."""
