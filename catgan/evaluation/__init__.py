"""Measuring a model on a corpus: draws samples, applies the metrics, keeps the conditions."""
