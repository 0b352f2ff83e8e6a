"""Running models for many visitors at once: the work queue, and the screening of text."""
