"""Settings for a process that lives for one task: the module, and the worker that packs it."""

from __future__ import annotations

import functools
import gc
import zipimport


def collect_less() -> None:
    """Parsing and importing make many objects and little garbage, which the collector would walk again and again."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)


def compile_once() -> None:
    """Ansible ships source in a zip, and zipimport compiles each file twice: first only to learn its name."""
    if compile_source := getattr(zipimport, "_compile_source", None):
        vars(zipimport)["_compile_source"] = functools.lru_cache(maxsize=1)(compile_source)
