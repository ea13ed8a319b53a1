"""Keeps the documented command `python -m ...module_utils.state.move` working. The rest of the engine is private."""

from __future__ import annotations

from .._engine.operations.move_state import main

if __name__ == "__main__":
    raise SystemExit(main())
