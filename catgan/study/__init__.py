"""Human evaluation: a frozen study, its rounds, storage, Hub mirror and statistics."""
