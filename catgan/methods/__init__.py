"""How models are trained. `registry` lists the methods, and each family has a folder."""
