"""What the expansion of a bundle yields, and what it asks of its caller."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from .problems import Place


class NoSuchAttribute(Exception):
    """Raised by `Values` with a sentence; the expansion adds the place."""


class Values(Protocol):
    """What the resources are worth: predictions in a plan, facts in a run. Results may hold Unknown and Secret.

    A leaf is asked about only after it was yielded. Answers about a leaf never change afterwards, so what
    is computed from them may be cached for each Values object, which is hashable and may be shared by threads.
    """

    def reference(self, address: str) -> Any:
        """`get_resource` and `Ref`."""

    def attribute(self, address: str, name: str) -> Any:
        """`get_attr`, before any further path is applied."""

    def attribute_names(self, address: str) -> Sequence[str]:
        """Those that `get_attr` with no attribute returns."""


@dataclass(frozen=True)
class Identity:
    """A stack's pseudo parameters."""

    name: str
    id: str
    project_id: str = ""
    region: str = ""
    nested: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """(name, id) by address, for the nested stacks and groups of an adopted stack. Others derive from `id`."""
    availability_zones: Callable[[], Sequence[str]] | None = None
    """For `Fn::GetAZs`, which is refused without it."""


@dataclass(frozen=True)
class Leaf:
    """A resource that is neither a group nor a nested stack. One whose condition is false is never yielded."""

    address: str
    type: str
    """After the resource registry."""
    place: Place
    depends_on: tuple[str, ...]
    """Addresses of the siblings that it refers to or names: leaves and containers. See also `Container`."""
    properties: Callable[[Values], dict[str, Any]]
    """Evaluates the properties as written. Raises TemplateError."""
    place_of: Callable[[str], Place]
    """Where the property of that name stands, else `place`."""
    deletion_policy: Literal["Delete", "Retain", "Snapshot"] = "Delete"
    """Its own, or the Retain of a container around it."""
    external_id: str | None = None
    restricted_actions: frozenset[str] = frozenset()
    """Of `update` and `replace`, from the environment."""
    description: str | None = None
    """The resource's own `description` key: in Heat, the default of an updatable `description` property."""
    written_type: str | None = None
    """The type of CloudFormation's that it was translated from. That may make companions too, at `address/@name`."""
    spelling: Mapping[str, str] = field(default_factory=dict)
    """For each of its properties, the one of `written_type` that it comes from."""
    internal: Callable[[Values], dict[str, Any]] | None = None
    """Properties that no template could give, and that are not checked."""
    as_launched: tuple[str, ...] = ()
    """The properties whose new values reach only a new object."""
    immutable: tuple[str, ...] = ()
    """The properties whose change is refused, where it would replace the object."""


@dataclass(frozen=True)
class Batches:
    size: int
    pause: float = 0
    min_in_service: int = 0


@dataclass(frozen=True)
class Group:
    """What the template says of a ResourceGroup's or an AutoScalingGroup's members."""

    address: str
    place: Place
    autoscaling: bool
    size: int
    """`count`; or `desired_capacity`, else `min_size`."""
    size_is_given: bool = True
    """False for an AutoScalingGroup without `desired_capacity`."""
    min_size: int = 0
    max_size: int | None = None
    cooldown: float = 0
    removals: tuple[str, ...] = ()
    """Every entry of `removal_policies`, as text."""
    removals_replace: bool = False
    """`removal_policies_mode: update`."""
    batch_create: Batches | None = None
    rolling_update: Batches | None = None
    shared_parameter: str | None = None
    """The top-level parameter that the size comes from, if other resources use that value too."""


@dataclass(frozen=True)
class Members:
    names: tuple[str, ...]
    temporary: tuple[str, ...] = ()
    """Expanded like the others, but left out of the group's attributes."""
    removed: tuple[str, ...] | None = None
    """The attribute `removed_rsrc_list`; by default the group's `removals`."""


@dataclass(frozen=True)
class Container:
    """A nested stack, chain or group. It is yielded before what is inside it, at `address/NAME`.

    All that is inside waits for `depends_on`, and what depends on the container waits for all that is inside.
    """

    address: str
    type: str
    place: Place
    depends_on: tuple[str, ...]
    id: str
    """The id of the nested stack, which is what `get_resource` of a group returns."""
    group: Group | None = None
    members: Members | None = None


@dataclass(frozen=True)
class Output:
    name: str
    description: str | None
    place: Place
    value: Callable[[Values], Any]
    """Raises TemplateError."""
