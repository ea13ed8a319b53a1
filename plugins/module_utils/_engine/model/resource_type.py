"""What a resource type says and does. The lifecycle around it is written once, in `plan` and `run`.

These methods are the core, which any type may override. What only some types need is in `facets`.

Every method that writes must be safe to call again after a crash at any point: it looks at what is there,
and does what is left. Methods that a plan calls write nothing, meet Unknown in `resource.properties`, and
meet `resource.live is None` when files are compared with no cloud.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..cloud.endpoint import Body, Endpoint, Source
from ..cloud.gate import Location
from ..state.notes import Saved
from ..tasks import Waiting
from ..values import UNKNOWN
from .context import Context
from .facets import (
    Follower,
    HasCascade,
    HasClaims,
    HasComparison,
    HasHealth,
    HasLinks,
    HasMarker,
    HasOrder,
    HasSnapshots,
    RunsOverSsh,
    Suspendable,
)
from .importer import Importer
from .index import ObjectId
from .machine import Machine
from .markers import unmarked
from .resource import Resource
from .restoring import Restorable
from .schema import Properties, Table


@dataclass
class Effect:
    """What changing `resource.changed` takes."""

    action: Literal["update", "rebuild", "replace"] = "update"
    forcing: set[str] = field(default_factory=set)
    """The properties that force the rebuild or the replacement."""
    impossible: dict[str, str] = field(default_factory=dict)
    """The properties that the cloud cannot change this way, with the reason."""
    downtime: bool = False
    reversible: bool = True
    reason: str = ""
    stops: bool = True
    """False if the object keeps running through its downtime, and is only cut off."""


class ResourceType:
    name: str
    aliases: tuple[str, ...] = ()
    internal = False
    """Only the engine makes its objects: no template can name it."""
    properties: Table = {}
    null_means: Mapping[str, Any] = {}
    """For the few properties where an explicit null is not the same as leaving them out."""
    attributes: tuple[str, ...] = ()
    """Beside `show`, which every type has."""
    refused_attributes: Mapping[str, str] = {}
    """With the reason."""
    has_own_attributes = False
    """Each resource may have more. `predict` and `attribute` then raise NoSuchAttribute for a name that it lacks."""
    issued_attributes: tuple[str, ...] = ()
    """The cloud makes a new value whenever it is asked. So only a run asks, once for each object."""
    inner_attributes: tuple[str, ...] = ()
    """For the translations of CloudFormation's types. Each begins with `@`."""
    as_launched: tuple[str, ...] = ()
    """The properties whose new values reach only a new object."""
    takes_anything = False
    """Any property is accepted, and any attribute is null."""
    service: str | None = None
    """The service type that the cloud needs; None for a type that lives in the state alone."""
    extension: str | None = None
    """The alias of the Neutron extension that the cloud needs."""
    kind = ""
    """What its objects are, if other resources can refer to them: as in `cloud.kinds`, where that has them."""
    endpoint: Endpoint | None = None
    holds_data = False
    kept_when_remade: tuple[str, ...] = ()
    """The keys of `data` that a rollback carries over when it makes the object again."""
    moves: str | None = None
    """For a mere link between objects: its replacement is shown as an update, with these words."""
    ends: tuple[str, ...] = ()
    """For a link that `RecordIndex.has_link` knows: the properties that name its ends."""
    can_double = False
    """A create that is sent twice makes two objects. Not so where a name or another natural key must be free."""

    def __init__(self) -> None:
        self.marker: HasMarker = self if isinstance(self, HasMarker) else HasMarker()
        self.comparison: HasComparison = self if isinstance(self, HasComparison) else HasComparison()
        self.order: HasOrder = self if isinstance(self, HasOrder) else HasOrder()
        self.claims: HasClaims = self if isinstance(self, HasClaims) else HasClaims()
        self.links: HasLinks = self if isinstance(self, HasLinks) else HasLinks()
        self.health: HasHealth = self if isinstance(self, HasHealth) else HasHealth()
        self.cascade: HasCascade = self if isinstance(self, HasCascade) else HasCascade()
        self.importer: Importer = self if isinstance(self, Importer) else Importer()
        self.snapshots: HasSnapshots | None = self if isinstance(self, HasSnapshots) else None
        self.follower: Follower | None = self if isinstance(self, Follower) else None
        self.suspendable: Suspendable | None = self if isinstance(self, Suspendable) else None
        self.over_ssh: RunsOverSsh | None = self if isinstance(self, RunsOverSsh) else None
        self.restorable: Restorable | None = self if isinstance(self, Restorable) else None
        self.machine: Machine | None = self if isinstance(self, Machine) else None

    @property
    def object_kind(self) -> str:
        """Among the objects of one kind, an id is unique."""
        return self.kind or self.name

    def prepare(self, properties: Properties, context: Context) -> Properties:
        """Checks what the table cannot, raising Invalid, and may derive values. Secrets are still wrapped."""
        return properties

    def effect(self, resource: Resource) -> Effect:
        forcing = {name for name in resource.changed if self.properties[name].change == "replace"}
        return Effect("replace", forcing) if forcing else Effect()

    def vet(self, resource: Resource) -> None:
        """Raises Invalid if the cloud shows that the create or update cannot work."""

    def predict(self, resource: Resource, name: str | None) -> Any:
        """An attribute (None: the reference) of an object that is yet to be made or changed."""
        return UNKNOWN

    def altered_attributes(self, resource: Resource) -> set[str]:
        """The attributes that an update of `resource.changed` may alter."""
        return {*self.attributes, "show"} if resource.changed else set()

    def quota(self, resource: Resource) -> dict[str, int]:
        """What an object with `resource.properties` counts for, in the names of `cloud.quotas`."""
        return {}

    def source(self, resource: Resource) -> Endpoint | None:
        """Where the object is, under its id. The defaults of the next three methods and of `delete` use it."""
        return self.endpoint

    def locations(self, resource: Resource) -> Iterable[Location]:
        """Where a permit for the object opens the gate."""
        return [source.location(resource.id)] if (source := self.source(resource)) else []

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        """What `look` and `read` will ask for, so that it is read with one list for each kind."""
        return [(source, resource.id)] if resource.record.id and (source := self.source(resource)) else []

    def look(self, resource: Resource) -> Body | None:
        """The object, through `context.cache.get`; None if it is gone."""
        return resource.cache.get(source, resource.id) if (source := self.source(resource)) else {}

    def find(self, resource: Resource) -> list[Body]:
        """What a create of this record made, though its id was never heard. Each body has an `id`."""
        return []

    def read(self, resource: Resource) -> Properties:
        """The properties that can be read back from `resource.body`, in the table's form."""
        return {}

    def reference(self, resource: Resource) -> Any:
        return resource.id

    def attribute(self, resource: Resource, name: str) -> Any:
        body = unmarked(resource.body)
        return body if name == "show" else body.get(name)

    def reserve(self, resource: Resource) -> None:
        """Runs before the intent is saved: fills in `data`, and makes sure that a natural key is free."""

    def create(self, resource: Resource) -> Body:
        """Sends the one call that makes the object, and returns a body with its `id`."""
        return {"id": resource.record.key}

    def finish_create(self, resource: Resource) -> Waiting[None] | None:
        """Waits until the new object works, and applies what the create call could not carry.

        Where thousands may wait for minutes, it is a generator, and so is `update`: see `tasks`.
        """

    def remember(self, resource: Resource) -> Saved:
        """What an undo needs beyond `read`; asked before a run's first write to the object."""
        return {}

    def update(self, resource: Resource) -> Waiting[None] | None:
        """Applies `resource.changed`, which is empty when only an interrupted change is left to finish."""

    def delete(self, resource: Resource) -> None:
        """Returns once the object is gone. A Conflict is retried unless `obstacles` names one."""
        if source := self.source(resource):
            source.service(resource.cloud).delete(source.url(resource.id))

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        """In words, what keeps the object from being deleted."""
        return {}
