"""Plots, tables and sentences. Their HTML is in `templates/`."""
