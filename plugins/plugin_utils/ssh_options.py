"""The options of OpenSSH behind each value of `host_keys`.

They need no file, because AWX reads an inventory on one machine and runs the job on another.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence

from ansible import constants
from ansible.plugins.loader import connection_loader

from ..module_utils._engine.ansible_io.variables import is_blank
from ..module_utils._engine.errors import HearthError, did_you_mean

WAYS = ("by_address", "by_server", "console")
VARIABLES = ("ansible_ssh_extra_args", "ansible_sftp_extra_args", "ansible_scp_extra_args")
"""Not `ansible_ssh_common_args`, which is where users put a jump host."""

# The first and the last of our options, by which they are found again among the user's.
_OURS = re.compile(r" ?-o HostKeyAlias=\S+ .*-o CheckHostIP=no -o StrictHostKeyChecking=(accept-new|yes)")
_KEY = re.compile(r"([a-z0-9-]+) ([A-Za-z0-9+/]+=*)")
_ALGORITHMS = {"ssh-rsa": "rsa-sha2-512,rsa-sha2-256"}


def checked_way(way: object, option: str = "host_keys") -> str:
    if way not in WAYS:
        raise HearthError(f"{option} must be by_address, by_server or console, not {way!r}.{did_you_mean(way, WAYS)}")
    return str(way)


def chosen_way(variable: object) -> str | None:
    """From `hearth_host_keys`. Before ansible-core 2.19, `omit` is a string."""
    if is_blank(variable) or str(variable).startswith("__omit_place_holder__"):
        return None
    return checked_way(str(variable).strip(), "hearth_host_keys")


def alias_of(server_id: object, rebuilt_at: object) -> str:
    """A rebuild keeps the id and makes new keys."""
    return re.sub(r"[^a-z0-9.-]", "_", f"{server_id}.{rebuilt_at}".lower() if rebuilt_at else str(server_id).lower())


def options_for(way: str, alias: str, keys: Sequence[str] = ()) -> str:
    if checked_way(way) == "by_address":
        return ""
    options = [f"HostKeyAlias={alias}", *(_only(alias, keys) if way == "console" else ()), "CheckHostIP=no"]
    options.append(f"StrictHostKeyChecking={'yes' if way == 'console' else 'accept-new'}")
    return " ".join(f"-o {shlex.quote(option)}" for option in options)


def _only(alias: str, keys: Sequence[str]) -> list[str]:
    """SSH hangs up when this command fails, whatever StrictHostKeyChecking and the known_hosts files say."""
    known = [key for key in map(_KEY.fullmatch, keys) if key]
    accepted = f"{'|'.join(key[2] for key in known)}) echo {alias} $0 $1;; " if known else ""
    fault = "this is not the key that the server printed to its console" if known else "its console showed no key"
    # SSH asks with NONE before it has seen a key.
    script = f"case $1 in NONE) ;; {accepted}*) echo Refused by host_keys=console: {fault}. >&2; exit 1;; esac"
    # Otherwise a server that has a certificate too would show that.
    algorithms = ",".join(_ALGORITHMS.get(key[1], key[1]) for key in sorted(known, key=lambda key: key[1] == "ssh-rsa"))
    return [f'KnownHostsCommand=/bin/sh -c "{script}" %t %K', *([f"HostKeyAlgorithms={algorithms}"] if known else ())]


def way_in(arguments: object) -> str | None:
    """The `host_keys` that made these arguments, if any did."""
    ours = _OURS.search(str(arguments or ""))
    return ours and ("console" if ours[1] == "yes" else "by_server")


def variables_with(options: str, current: Callable[[str], object]) -> dict[str, str]:
    """The user's own arguments stay, from the variable or else from Ansible's settings. SSH obeys the first it sees."""
    own = {name: current(name) for name in VARIABLES}
    kept = {name: _OURS.sub("", str(_configured(name) if value is None else value)) for name, value in own.items()}
    return {name: f"{value} {options}".strip() for name, value in kept.items()}


def _configured(variable: str) -> str:
    connection_loader.get("ssh", class_only=True)  # which makes its settings known
    setting = variable.removeprefix("ansible_")
    return constants.config.get_config_value(setting, plugin_type="connection", plugin_name="ssh") or ""
