"""A pretrained causal language model with an adapter. Only loading a base imports transformers."""
