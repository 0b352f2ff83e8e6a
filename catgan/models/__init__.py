"""Networks, sampling and the checkpoint format."""
