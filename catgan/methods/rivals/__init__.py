"""The GANs that CatGAN is measured against, and our own `fluent`."""
