"""The papers' tables and claims, set against the experiments' results."""
