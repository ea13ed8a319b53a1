"""The shared action under this module's name, so that Ansible's main process loads it and can answer Ctrl-C."""

from __future__ import annotations

from .stack import ActionModule

__all__ = ["ActionModule"]
