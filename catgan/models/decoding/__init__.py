"""Turning a network's logits into sentences."""
