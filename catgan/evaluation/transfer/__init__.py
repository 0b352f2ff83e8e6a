"""Measuring rewrites, and storing the result."""
