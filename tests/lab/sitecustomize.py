"""Loaded by every Python service: their ORMs make so many objects that the default collector is a large cost."""

import gc

gc.set_threshold(100_000, 50, 100)
