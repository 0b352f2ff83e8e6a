"""The shipped models' corpora, rebuilt from their public files: `corpus:NAME`."""
