"""Builds the page and launches it."""

from catgan.ui.page import build, launch

demo = build()

if __name__ == "__main__":
    launch(demo)
