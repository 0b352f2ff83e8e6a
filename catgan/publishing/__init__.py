"""Putting things on the Hugging Face Hub: a model with its card, and the page as a Space."""
