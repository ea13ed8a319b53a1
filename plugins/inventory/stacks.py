# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: stacks
short_description: The servers of stacks, as hosts
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Reads a file whose name ends in C(hearth.yml) or C(hearth.yaml).
  - Names hosts by stack and address (C(shop.workers.0)), and groups them by stack (C(shop)) and by group (C(shop_workers)).
  - Sets C(ansible_host), and the dict C(hearth) with the server's C(stack), C(address), C(id), C(name), C(group), C(member)
    and C(addresses), and the stack's C(status) and C(tags).
  - That dict also has the server's C(metadata), C(server_tags), C(flavor), C(image) and C(zone). What comes from a hidden
    parameter, and metadata that looks like a credential, is left out.
  - The connection and state options may be Jinja expressions.
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [hearth.openstack.stacks]
  stacks:
    description: Only the stacks of these names. By default all.
    type: list
    elements: str
    default: []
  tags:
    description: Only stacks that have all these tags.
    type: list
    elements: str
    default: []
  network:
    description: Take C(ansible_host) from the network of this name, where the server is on it.
    type: str
  floating:
    description: Prefer a floating IP to a fixed one for C(ansible_host). IPv4 goes before IPv6.
    type: bool
    default: true
  host_keys:
    description:
      - How SSH knows a server. A replaced or rebuilt one has its old address and a new key.
      - All but V(by_address) set C(ansible_ssh_extra_args), C(ansible_sftp_extra_args) and C(ansible_scp_extra_args) on
        each host. Keep SSH arguments of your own in C(ansible_ssh_common_args).
    type: str
    default: by_address
    choices:
      by_address: SSH's own way, so a new key at an old address is refused.
      by_server: Each server is a host of its own to SSH, and its key is trusted on first use.
      console: Only the keys that cloud-init printed to the server's console are accepted. It needs OpenSSH 8.5.
    version_added: 1.1.0
extends_documentation_fragment:
  - hearth.openstack.options
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
"""

EXAMPLES = r"""
# production.hearth.yml
plugin: hearth.openstack.stacks
cloud: production
stacks: [shop]
host_keys: by_server
compose:
  ansible_user: "'ubuntu'"
keyed_groups:
  - key: hearth.tags
    prefix: tag
  - key: hearth.metadata.role | default('none')
    prefix: role
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils._engine.ansible_io.dispatch import execute
from ..module_utils._engine.ansible_io.job import Job, Result
from ..module_utils._engine.ansible_io.specs import COMMON, plain, validated
from ..module_utils._engine.ansible_io.stack_info import stack_host_keys, stack_info
from ..module_utils._engine.errors import HearthError, did_you_mean
from ..plugin_utils.hosts import hosts_of
from ..plugin_utils.ssh_options import options_for, variables_with

_COMMON_NAMES = [name for main, option in COMMON.items() for name in (main, *option.get("aliases", ()))]
_CACHED = ("name", "status", "tags", "servers")
"""Not the outputs and parameters, which may be secret."""


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):  # type: ignore[misc]
    NAME = "hearth.openstack.stacks"

    def verify_file(self, path: str) -> bool:
        return path.endswith(("hearth.yml", "hearth.yaml")) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        settings = self._read_config_data(path)
        known = [*self.option_definitions, *_COMMON_NAMES]
        for name in settings:
            if name not in known:
                raise AnsibleParserError(f"{self.NAME} has no option '{name}'.{did_you_mean(name, known)}")

        key, caching = self.get_cache_key(path), self.get_option("cache")
        stacks = self._cache.get(key) if cache and caching else None
        if stacks is None or (self.get_option("host_keys") == "console" and any("keys" not in each for each in stacks)):
            stacks = self._read_stacks(settings)
            if caching:
                self._cache[key] = stacks
        for stack in stacks:
            self._add_stack(stack)

    def _read_stacks(self, settings: dict[str, Any]) -> list[dict[str, Any]]:
        common = self.templar.template({name: settings[name] for name in _COMMON_NAMES if name in settings})
        names = self.get_option("stacks")
        # A named stack is read alone, so that others, under other passphrases perhaps, are not in the way.
        stacks = []
        for name in names or [None]:
            try:
                options = validated("stack_info", common | {"name": name, "tags": self.get_option("tags")})
            except HearthError as error:
                raise AnsibleParserError(str(error)) from None
            result = self._ask(partial(stack_info, network=self.get_option("network"), always=()), Job(options))
            stacks += [{key: stack[key] for key in _CACHED} for stack in result["stacks"]]
        for stack in stacks if self.get_option("host_keys") == "console" else ():
            job = Job(validated("stack_host_keys", common | {"name": stack["name"]}), check_mode=True)
            stack["keys"] = self._ask(stack_host_keys, job)["host_keys"]
        return list(plain(stacks))

    def _ask(self, handler: Callable[[Job], Result], job: Job) -> Result:
        result = execute(handler, job)
        for warning in result["warnings"]:
            self.display.warning(warning)
        if result.get("failed"):
            raise AnsibleParserError(result["msg"])
        return result

    def _add_stack(self, stack: dict[str, Any]) -> None:
        strict = self.get_option("strict")
        network, floating = self.get_option("network"), self.get_option("floating")
        for host in hosts_of(stack["name"], stack["servers"], network=network, floating=floating):
            name = self.inventory.add_host(host["name"])
            for group in host["groups"]:
                self.inventory.add_child(self.inventory.add_group(group), name)
            variables = {"hearth": host["hearth"] | {"status": stack["status"], "tags": stack["tags"]}}
            if host["ansible_host"]:
                variables["ansible_host"] = host["ansible_host"]
            # Before ansible-core 2.19, a server named "{{ ... }}" would be run through Jinja.
            variables = wrap_var(variables)
            for variable, value in variables.items():
                self.inventory.set_variable(name, variable, value)
            self._set_composite_vars(self.get_option("compose"), variables, name, strict=strict)
            keys = stack.get("keys", {}).get(host["hearth"]["id"], ())
            if options := options_for(self.get_option("host_keys"), host["host_key_alias"], keys):
                for variable, value in variables_with(options, self.inventory.get_host(name).vars.get).items():
                    self.inventory.set_variable(name, variable, value)
            self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict=strict)
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict=strict)
