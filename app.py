"""Builds the page and launches it."""

from catgan.ui.page import build, launch

page = build()
demo = page.blocks

if __name__ == "__main__":
    launch(page)
