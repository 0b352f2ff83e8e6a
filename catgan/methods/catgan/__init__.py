"""CatGAN (Liu, Wang and Liang 2020): category-wise relativistic training, evolved hierarchically.

`method` has the relational memory's iteration, with a discriminator (`cnn` or `probe`) and one of
the `gradients`. `reference` is the same iteration as the paper writes it, and `settings` names
every departure that can be switched off. `cooperative` is the iteration of a pretrained language
model, and `reading` trains its discriminator.

Eq. 1-3 and 11 are in `losses`, and 9, 10 and 12-14 in `evolution`. Eq. 4-6 are in
`models/generators/relational_memory.py`, and 7 and 8 in `models/decoding/gumbel_softmax.py`.
"""
