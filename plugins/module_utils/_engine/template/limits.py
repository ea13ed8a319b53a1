"""How much a bundle may ask for. Each figure is also in docs/templates.md."""

from __future__ import annotations

MIB = 1024 * 1024

FILE_BYTES = 4 * MIB
BUNDLE_BYTES = 32 * MIB
BUNDLE_FILES = 2_000
FETCH_SECONDS = 8

DATA_DEPTH = 100
FILE_ITEMS = 250_000
"""Scalars, lists and maps in one file, with its aliases expanded."""
BUNDLE_ITEMS = 1_000_000

NESTING_DEPTH = 16
GROUP_MEMBERS = 15_000
RESOURCES = 50_000

VALUE_ITEMS = 250_000
VALUE_CHARACTERS = 16 * MIB
STACK_ITEMS = 10_000_000
"""Items that one pass over a stack may handle."""
STACK_CHARACTERS = 200 * MIB
"""Text that one pass over a stack may compute."""

EXPRESSION_SECONDS = 3
EXPRESSION_BYTES = 512 * MIB
YAQL_ITEMS = VALUE_ITEMS
YAQL_BYTES = 64 * MIB


class TooMuch(Exception):
    """A limit is passed. Whoever knows the place turns this into a LimitError."""
