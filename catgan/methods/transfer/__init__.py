"""Methods that rewrite a sentence in another style (Shen et al. 2017, and others)."""
