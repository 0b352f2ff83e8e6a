"""What happens inside a model for one input, step by step, for the page's diagrams."""
