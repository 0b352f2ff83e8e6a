"""Corpora, tokens and vocabularies."""
