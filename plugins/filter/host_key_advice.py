# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: host_key_advice
short_description: What to do about a task that failed on an SSH host key
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - The roles add this to the message of a failed check.
options:
  _input:
    description: The result of a task, or of a loop.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Say why the check failed
  ansible.builtin.fail:
    msg: "{{ ansible_failed_result.msg }} {{ ansible_failed_result | hearth.openstack.host_key_advice }}"
"""

RETURN = r"""
_value:
  description: A few sentences, or an empty string if no host key was refused.
  type: str
"""

from collections.abc import Callable, Mapping

_ADVICE = {
    "Refused by host_keys=console: this": "A server showed SSH a host key other than the one on its console, so "
    "hearth_host_keys=console refused it. Another machine may be answering at its address.",
    "Refused by host_keys=console: its": "A server's console showed no host key, so hearth_host_keys=console refused "
    "it. Replace that server, or use hearth_host_keys=by_server.",
    "Bad configuration option: knownhostscommand": "hearth_host_keys=console needs OpenSSH 8.5 or later.",
    "REMOTE HOST IDENTIFICATION HAS CHANGED": "SSH met a changed host key. A replaced or rebuilt server has its old "
    "address and a new key: set hearth_host_keys to by_server or console. If it is by_server already, the key changed "
    "outside the stack.",
    "Host key verification failed": "SSH does not know a server's host key. Set hearth_host_keys to by_server or console.",
}


def _messages(result: object) -> str:
    if isinstance(result, Mapping):
        return "\n".join(_messages(result.get(key)) for key in ("msg", "stderr", "module_stderr", "results"))
    return "\n".join(map(_messages, result)) if isinstance(result, list) else str(result)


def host_key_advice(result: object) -> str:
    said = _messages(result)
    return next((advice for words, advice in _ADVICE.items() if words in said), "")


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], str]]:
        return {"host_key_advice": host_key_advice}
