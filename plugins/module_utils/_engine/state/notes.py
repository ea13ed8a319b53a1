"""The keys of a record's `data` and `saved`. They are part of the format, so a key keeps its name and its meaning."""

from __future__ import annotations

from typing import Any, TypedDict

from ..cloud.endpoint import Body


class Data(TypedDict, total=False):
    """What is noted of an object beside its properties. What is secret is wrapped in Secret."""

    # The engine's own
    default_name: str
    resent: bool  # its create may have been sent twice
    retired_by: str  # the task whose commit retired it; a repeat of that task only finishes the clean-up
    stale_copies: list[str]  # the snapshots that were there when its own was asked for
    unapplied: list[str]  # the properties that are recorded, but that only a new object could take
    sent_at: float  # of a create that got no answer
    recorded: list[str]  # the ids of that create's objects that have had a record
    twin_of: str  # the key of the create that made it as a spare
    imported: bool  # it is older than the stack's hold on it
    unstated: Body  # of an imported object: the real values of the fixed properties that the template left out
    unknowable: list[str]  # those that it left out, and that the cloud does not show
    restoring: Body  # until the commit: the `snapshot` whose data it is given, and whether that is `done`
    restored_from: list[str]  # the ids of the copies that its data came from
    # The copies in a snapshot
    copy_of: str  # the address of the server or volume
    source_id: str  # and its id
    holds: str  # the volume that cannot be deleted before it
    size: int
    # Several types
    id: str  # chosen before the create
    filled_in: Any  # what the cloud added: values by property, or the keys of a volume's metadata
    earlier: Body  # of a quota: by limit that it has set, the value to put back; None for the cloud's default
    # Servers
    flavor: Body
    order: list[str]  # of the ports, as the guest sees them
    made_volumes: list[str]  # by Nova, for this server
    nova_ports: list[str]  # made by Nova, which deletes them when they are detached
    inherited: Body  # the ports and volumes that others had attached to its predecessor
    gave_way: str  # `wholly` or `partly`: it has let go of ports or volumes for another
    rebuilt_at: int  # when its last rebuild was asked for, in milliseconds since the epoch: a name for its disk
    host_keys: Body  # the `keys` that its console showed, their `mark`, and the `rebuilt_at` of their disk
    stands_for: dict[str, str]  # by a snapshot's image that it was restored from, the template's image
    # Keypairs and server groups
    user: str
    public_key: str
    private_key: Any
    namesakes: list[str]  # the groups of its name that were there before it
    # Keystone and Barbican
    grants: list[Body]  # the roles that an assignment gave, and may take away
    ref: str  # the object's URL
    # Neutron
    long_description: str  # whole, where the marker left no room for its end
    initial_rules: list[Body]  # of a security group, from Neutron
    routes: list[Body]  # those on the router that are this resource's
    let_go: bool  # the floating IP is off its port until the association's own step
    port: str
    fixed_ip: str | None
    # Volumes, pool members and containers
    rounded: list[int]  # the size that was asked for, and the larger one that the backend gave
    stood_back: bool
    marked: bool
    # Values and configs
    value: Any
    config: Any
    converted: list[Any]  # what 1.0.0, which left no such note, had made of a typed value; else empty
    # Software deployments, and the servers that take them
    agent: Body  # the `container` of a server's document, its `key`, its `url`, and how to sign another
    run: Body  # see `types/heat/software/delivery.py`
    outputs: Body
    disk: int  # its server's `rebuilt_at` when it was made
    # Wait conditions and their handles
    start: Body
    latest: Body
    container: str
    channel: str  # `swift`, `console` or `none`
    key: Any
    url: Any
    curl_cli: Any
    versioned: bool
    account_key: bool


class Saved(TypedDict, total=False):
    """How an object was before the unfinished run first wrote to it."""

    observed: Body  # its properties, as `read` gave them
    followed: bool  # it stood back for its server
    # Servers
    status: str
    on_metal: bool
    ports: list[str]
    volumes: list[Body]
    guests: Body  # the ports and volumes that others attached
    # Ports, volumes, wait conditions and software deployments
    outputs: Body
    fixed_ips: list[Body]
    floating: dict[str, str]  # by floating IP that was taken off, the address that it pointed at
    volume_type: str
    start: Body
