"""An exception as a failed result."""

from __future__ import annotations

import logging
import sys
import traceback
from typing import Any

from ..errors import HearthError

# Silent unless a caller in the same process, such as a test, collects logs.
_log = logging.getLogger("hearth")
_log.addHandler(logging.NullHandler())
_PACKAGES = {
    "openstack": "openstacksdk",
    "keystoneauth1": "openstacksdk",
    "requests": "openstacksdk",
    "yaml": "PyYAML",
    "networkx": "networkx",
    "yaql": "yaql",
    "croniter": "croniter",
    "cryptography": "cryptography",
    "psycopg": "psycopg[binary]",
}


def failure(error: Exception) -> dict[str, Any]:
    result: dict[str, Any] = {"changed": False, "failed": True}
    if isinstance(error, HearthError):
        return result | {"msg": str(error)}
    if isinstance(error, ImportError) and (package := _PACKAGES.get((error.name or "").partition(".")[0])):
        return result | {
            "msg": f"The Python package {package} is missing from {sys.executable}. Install it with "
            f"\"{sys.executable} -m pip install '{package}'\", "
            "or set ansible_python_interpreter to a Python that has it."
        }
    _log.error("Unexpected fault", exc_info=error)
    # An exception's own text may quote any value, a hidden parameter among them, so only its place is told.
    frames = "".join(traceback.format_tb(error.__traceback__))
    return result | {
        "msg": f"hearth.openstack stopped on a fault of its own ({type(error).__name__}). What was done so far is in "
        "the stack's state, so it is safe to run again. Please report it, with the output of "
        "ANSIBLE_DISPLAY_TRACEBACK=error ansible-playbook -vvv.",
        "exception": f"Traceback (most recent call last):\n{frames}{type(error).__name__}{_harmless_text(error)}\n",
    }


def _harmless_text(error: Exception) -> str:
    """These exceptions speak of names and types in the code, not of values."""
    return f": {error}" if isinstance(error, AttributeError | NameError | TypeError | ImportError) else ""
