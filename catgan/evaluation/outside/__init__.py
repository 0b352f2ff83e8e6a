"""Anyone's outputs: reading a file of them, scoring it, and keeping the result for the page."""
