"""The stored formats: checkpoints, judges, and the files that they are made of."""
