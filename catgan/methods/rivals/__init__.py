"""The GANs that CatGAN is measured against."""
