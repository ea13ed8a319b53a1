"""Wraps user data so that heat-cfntools find in the guest what they would ask Heat for."""

from __future__ import annotations

from ....model.schema import Invalid, Properties
from .seed import with_seed

# Without this file, a tool that is given a key calls Amazon. The domain .invalid never resolves.
_NO_ENDPOINT = """#!/bin/sh
cat >/var/lib/heat-cfntools/cfn-boto-cfg <<'END'
[Boto]
cfn_region_name = heat
cfn_region_endpoint = heat.invalid
num_retries = 0
END
"""


def with_cfn_tools(server: Properties) -> str:
    """The user data of a server that has no agent."""
    text: str = server["user_data"]
    if not (tools := server.get("cfn_tools")):
        return text
    # cloud-init runs boothooks in the order of their parts.
    more = [(_NO_ENDPOINT, "cloud-boothook")]
    more += [(f"#cloud-config\nuser: {tools['user']}\n", "cloud-config")] if tools["user"] else []
    try:
        # cloud-init goes by a script's first line, whatever its type says. Cloudbase-Init needs the type.
        return with_seed(text, tools["metadata"], more, "x-shellscript")
    except ValueError as error:
        raise Invalid(str(error), "user_data") from None
