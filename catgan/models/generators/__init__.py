"""Networks that write word by word. CatGAN's is `relational_memory` (Eq. 4-6)."""
