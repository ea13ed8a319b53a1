# mypy: disable-error-code="import-not-found"
"""Loaded by every Python service of the lab."""

import gc
import os
import socket

# Their ORMs make so many objects that the default collector is a large cost.
gc.set_threshold(100_000, 50, 100)

if os.environ.get("LAB_LOOPBACK_ONLY"):
    # As it is imported, Ironic probes the route out and asks DNS, for defaults that the lab overrides anyway.
    # No option comes early enough to keep it on loopback.
    from oslo_utils import netutils

    netutils.get_my_ipv4, netutils.get_my_ipv6 = lambda: "127.0.0.1", lambda: "::1"
    socket.getfqdn = lambda name="": "localhost"
