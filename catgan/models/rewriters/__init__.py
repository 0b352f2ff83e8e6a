"""The networks of the transfer models."""
