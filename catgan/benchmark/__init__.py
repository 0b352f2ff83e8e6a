"""Speed and memory, measured on the shipped models and simulated users."""
