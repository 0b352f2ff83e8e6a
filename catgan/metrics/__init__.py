"""Pure functions from tokens and log-probabilities to figures."""
