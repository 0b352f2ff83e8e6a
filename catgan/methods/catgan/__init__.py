"""CatGAN (Liu, Wang and Liang 2020): category-wise relativistic training, evolved hierarchically.

Eq. 1-3 and 11 are in `losses`, 9 and 10 in `mutation`, and 12-14 in `fitness`. Eq. 4-6 are in
`models/generators/relational_memory.py`, and 7 and 8 in `models/decoding/gumbel_softmax.py`.
Read an iteration in `reference`; `settings` names every departure that can be switched off.
"""
