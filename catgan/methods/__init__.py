"""How models are trained. `registry` lists the methods, and each family has a folder."""

from catgan.methods.registry import METHODS

__all__ = ["METHODS"]
