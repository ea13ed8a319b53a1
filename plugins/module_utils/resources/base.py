"""What a resource type says and does. The lifecycle around it is written once, in `plan` and `run`.

Every method that writes must be safe to call again after a crash at any point: it looks at what is there,
and does what is left. Methods that a plan calls write nothing, meet Unknown in `subject.properties`, and
meet `subject.live is None` when files are compared with no cloud.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..cloud.gate import Location
from ..state.model import Record
from ..values import UNKNOWN
from .collections import Body, Source
from .markers import unmarked
from .schema import Properties, Table
from .subject import Subject
from .world import ObjectId, World

Claim = tuple[Hashable, ...]
"""Something that one object at a time can hold: its kind, then what tells it from others of the kind."""


def use_of(kind: str, id: Any) -> Claim:
    """Held by what must let go of an object before that is stopped for good or deleted early."""
    return ("use", kind, id)


@dataclass
class Effect:
    """What changing `subject.changed` takes."""

    action: Literal["update", "rebuild", "replace"] = "update"
    forcing: set[str] = field(default_factory=set)
    """The properties that force the rebuild or the replacement."""
    impossible: dict[str, str] = field(default_factory=dict)
    """The properties that the cloud cannot change this way, with the reason."""
    downtime: bool = False
    reversible: bool = True
    reason: str = ""


class ResourceType:
    name: str
    aliases: tuple[str, ...] = ()
    properties: Table = {}
    null_means: Mapping[str, Any] = {}
    """For the few properties where an explicit null is not the same as leaving them out."""
    attributes: tuple[str, ...] = ()
    """Beside `show`, which every type has."""
    refused_attributes: Mapping[str, str] = {}
    """With the reason."""
    takes_anything = False
    """Any property is accepted, and any attribute is null."""
    service: str | None = None
    """The service type that the cloud needs; None for a type that lives in the state alone."""
    extension: str | None = None
    """The alias of the Neutron extension that the cloud needs."""
    kind = ""
    """What its objects are, if other resources can refer to them: as in `cloud.kinds`, where that has them."""
    telltale = True
    """`marked` is asked before a new stack is built. Off for a kind that never exists without another."""
    holds_data = False
    heirlooms: tuple[str, ...] = ()
    """The keys of `data` that a rollback carries over when it makes the object again."""
    can_snapshot = False
    moves: str | None = None
    """For a mere link between objects: its replacement is shown as an update, with these words."""
    follows: tuple[str, ...] | None = None
    """Makes it a follower of servers: of those that it depends on, and those that depend on a resource of these
    types that it depends on too. It comes after them. Before one of them is replaced, rebuilt or resized,
    the follower gets `stand_back`; afterwards, `update` with `subject.followed`."""
    follows_resizes = True

    @property
    def object_kind(self) -> str:
        """Among the objects of one kind, an id is unique."""
        return self.kind or self.name

    # ---- Planning

    def prepare(self, properties: Properties, world: World) -> Properties:
        """Checks what the table cannot, raising Invalid, and may derive values. Secrets are still wrapped."""
        return properties

    def effect(self, subject: Subject) -> Effect:
        forcing = {name for name in subject.changed if self.properties[name].change == "replace"}
        return Effect("replace", forcing) if forcing else Effect()

    def ignores(self, subject: Subject) -> set[str]:
        """The properties whose new values are recorded and not applied."""
        return {name for name, prop in self.properties.items() if prop.change == "nothing"}

    def stirred(self, subject: Subject) -> dict[str, str]:
        """The properties to apply again because of `world.outlook`, with the reason."""
        return {}

    def always_replaced(self, subject: Subject) -> str | None:
        return None

    def vet(self, subject: Subject) -> None:
        """Raises Invalid if the cloud shows that the create or update cannot work."""

    def predict(self, subject: Subject, name: str | None) -> Any:
        """An attribute (None: the reference) of an object that is yet to be made or changed."""
        return UNKNOWN

    def unsettled(self, subject: Subject) -> set[str]:
        """The attributes that an update of `subject.changed` may alter."""
        return {*self.attributes, "show"} if subject.changed else set()

    def outlives(self, subject: Subject, successor: Subject) -> set[str]:
        """The attributes that a replacement leaves as they are."""
        return set()

    def keeps(self, subject: Subject, successor: Subject) -> list[str]:
        """In words, what a replacement hands on."""
        return []

    def hands_on_data(self, subject: Subject, successor: Subject) -> bool:
        return False

    def quota(self, subject: Subject) -> dict[str, int]:
        """What an object with `subject.properties` counts for, in the names of `cloud.quotas`."""
        return {}

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        """With `needs`: the order that OpenStack demands although no template says it."""
        return ()

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return ()

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return ()

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return self.wants(subject)

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return True

    def goes_first(self, subject: Subject, successor: Subject, strategy: str) -> str | None:
        """Why the object must be deleted before its successor is made, if it must."""
        return None

    # ---- Permits

    def locations(self, subject: Subject) -> Iterable[Location]:
        """Where a permit for the object opens the gate."""
        return ()

    def takes_along(self, subject: Subject) -> Iterable[ObjectId]:
        """What the cloud deletes with the object."""
        return ()

    def copies(self, subject: Subject, other: ObjectId) -> bool:
        """Whether its snapshot holds the data of an object that it takes along."""
        return False

    def takes_from(self, subject: Subject) -> Iterable[ObjectId]:
        """The objects that lose a link, perhaps a stranger's, when this one is made."""
        return ()

    # ---- Reading

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        """What `look` and `read` will ask for, so that it is read with one list for each kind."""
        return ()

    def look(self, subject: Subject) -> Body | None:
        """The object, through `world.get`; None if it is gone."""
        return {}

    def find(self, subject: Subject) -> list[Body]:
        """What a create of this record made, though its id was never heard. Each body has an `id`."""
        return []

    def read(self, subject: Subject) -> Properties:
        """The properties that can be read back from `subject.body`, in the table's form."""
        return {}

    def additions(self, subject: Subject) -> Properties:
        """What others added, for the properties whose `read` cannot show it."""
        return {}

    def ailment(self, subject: Subject) -> str | None:
        """Why the object, though it exists, is of no use."""
        return None

    def shortfall(self, subject: Subject) -> str | None:
        """Asked before the commit, of an object that the run wrote: what it still lacks."""
        return None

    def is_leaving(self, subject: Subject) -> bool:
        return False

    def reference(self, subject: Subject) -> Any:
        return subject.id

    def attribute(self, subject: Subject, name: str) -> Any:
        body = unmarked(subject.body)
        return body if name == "show" else body.get(name)

    # ---- Writing

    def turn(self, subject: Subject) -> Hashable | None:
        """Creates with the same key go one at a time, from `reserve` to the end of `settle`."""
        return None

    def reserve(self, subject: Subject) -> None:
        """Runs before the intent is saved: fills in `data`, and makes sure that a natural key is free."""

    def create(self, subject: Subject) -> Body:
        """Sends the one call that makes the object, and returns a body with its `id`."""
        return {"id": subject.record.key}

    def settle(self, subject: Subject) -> None:
        """Waits until the new object works, and applies what the create call could not carry."""

    def remember(self, subject: Subject) -> dict[str, Any]:
        """What an undo needs beyond `read`; asked before a run's first write to the object."""
        return {}

    def update(self, subject: Subject) -> None:
        """Applies `subject.changed`, which is empty when only an interrupted change is left to finish."""

    def make_way(self, subject: Subject) -> None:
        """Readies the object for a successor, in a way that `update` can undo."""

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        """Lets go of the claims, in a way that `update` can undo; see `releases_by_deleting`."""

    def stand_back(self, subject: Subject) -> None:
        """See `follows`."""

    def snapshot(self, subject: Subject) -> bool:
        """Copies the data ahead of a delete. False keeps the object instead."""
        return False

    def delete(self, subject: Subject) -> None:
        """Returns once the object is gone. A Conflict is retried unless `obstacles` names one."""

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        """In words, what keeps the object from being deleted."""
        return {}

    def mark(self, subject: Subject) -> None:
        """Puts the marker on an object that someone else made."""

    def unmark(self, subject: Subject) -> None:
        """Takes the marker off an object that the stack leaves behind."""

    def marked(self, world: World) -> list[Body]:
        """The project's objects of this type that may carry a marker of the stack."""
        return []
