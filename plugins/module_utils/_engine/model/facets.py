"""What only some types have. A type takes a facet by inheriting from it; all others get the defaults below.

The engine reaches a facet through an attribute of the type, such as `type.claims`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..cloud.endpoint import Body
from ..errors import HearthError
from ..state.schedule import Chore
from .index import ObjectId
from .link_index import Link
from .markers import DESCRIPTION_LIMIT
from .schema import Properties

if TYPE_CHECKING:
    from .context import Context
    from .resource import Resource

Claim = tuple[Hashable, ...]
"""Something that one object at a time can hold: a word for it, then what tells it from others.

A message shows the word up to its first colon."""


OWN_QUOTA = ("own quota",)
"""Provided by what sets the quotas of the stack's own project. Every other object in the cloud needs it."""


def use_of(kind: str, id: Any) -> Claim:
    """Held by what must let go of an object before that is stopped for good or deleted early."""
    return ("use", kind, id)


class HasMarker:
    """The object can carry the stack's marker."""

    probed = True
    """`marked` is asked before a new stack is built. Off for a kind that never exists without another."""
    longest_description = DESCRIPTION_LIMIT

    def mark(self, resource: Resource) -> None:
        """Puts the marker on an object that someone else made."""

    def unmark(self, resource: Resource) -> None:
        """Takes the marker off an object that the stack leaves behind."""

    def marked(self, context: Context) -> list[Body]:
        """The project's objects of this type that may carry a marker of the stack."""
        return []

    def without_copies(self, context: Context, bodies: list[Body]) -> list[Body]:
        """Of objects with the stack's marker, those that cannot have got it from another."""
        return bodies


class HasComparison:
    """More decides whether it changes than a difference in a property."""

    def ignores(self, resource: Resource) -> set[str]:
        """The properties whose new values are recorded and not applied."""
        return {name for name, prop in resource.type.properties.items() if prop.change == "nothing"}

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        """The properties to apply again because of what the plan does to a neighbour, with the reason."""
        return {}

    def always_replaced(self, resource: Resource) -> str | None:
        return None


class HasOrder:
    """OpenStack demands an order that no template states: what needs a key comes after all that provide it."""

    deleted_before: tuple[str, ...] = ()
    """It goes before every object of these kinds."""

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return ()

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return ()

    def create_lock(self, resource: Resource) -> Hashable | None:
        """Creates with the same key go one at a time, from `reserve` to the end of `finish_create`."""
        return None


class HasClaims:
    exclusive: Mapping[str, str] = {}
    """The claims that two resources of one template must not both want, each with its word for a message."""

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return ()

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return self.wants(resource)

    def keeps_claim(self, resource: Resource, claim: Claim) -> bool:
        """Whether an object that stays still holds the claim after its update."""
        return claim in set(self.wants(resource))

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return True

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """Lets go of the claims without a delete, in a way that `update` can undo."""


class HasLinks:
    """It is a link, declares some in its properties, or cannot change under one. See `plan/linking.py`.

    The methods that give links with words read them from the cloud, and so give those of strangers too.
    """

    is_link = False
    """The resource is nothing but its links."""
    stands_back_by_deleting = False
    """Its link returns as a new record's. Otherwise `cut` is undone by `update`."""

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return ()

    def held_links(self, resource: Resource) -> Iterable[Link]:
        """Those that the cloud has because of this record."""
        return ()

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        """What must be cut before the create, or before the update of `resource.changed`."""
        return {}

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        """What must be cut before the object, or the link that it holds, can go."""
        return {}

    def why_stranded(self, resource: Resource, link: Link) -> str | None:
        """Of a link that it declares and that stands back: what the goal lacks for its return."""
        return None

    def cut(self, resource: Resource, links: set[Link]) -> None:
        """Cuts those of its held links."""
        raise NotImplementedError


class HasHealth:
    def fault(self, resource: Resource) -> str | None:
        """Why the object, though it exists, is of no use."""
        return None

    def is_leaving(self, resource: Resource) -> bool:
        """The cloud is deleting it."""
        return False


class HasCascade:
    """Its create or delete reaches other objects, each of which then needs a permit."""

    def takes_along(self, resource: Resource) -> Iterable[ObjectId]:
        """What the cloud deletes with the object."""
        return ()

    def takes_from(self, resource: Resource) -> Iterable[ObjectId]:
        """The objects that lose a link, perhaps a stranger's, when this one is made."""
        return ()

    def is_own_part(self, resource: Resource, id: Any) -> bool:
        """The cloud made that object for this one, so a plan need not say that it goes along."""
        return False

    def attached_to(self, resource: Resource) -> ObjectId | None:
        """What would break without the object, though no template may say so."""
        return None

    def has_remains(self, resource: Resource) -> bool:
        """The engine made something for the object that has no record, and that stays if someone else deletes it."""
        return False

    def remove_remains(self, resource: Resource) -> None:
        pass


class HasSnapshots:
    """It supports `deletion_policy: Snapshot`."""

    def snapshot(self, resource: Resource) -> bool:
        """Copies the data ahead of a delete. False keeps the object instead."""
        raise NotImplementedError

    def copies(self, resource: Resource, other: ObjectId) -> bool:
        """Whether its snapshot holds the data of an object that it takes along."""
        return False

    def stale_copies(self, resource: Resource, namesakes: Callable[[], list[Body]]) -> list[str]:
        """The ids of the snapshots that are older than the decision to delete the object, and so do not count."""
        if "stale_copies" not in resource.data:
            resource.data["stale_copies"] = [each["id"] for each in namesakes()]
            resource.save()
        return resource.data["stale_copies"]


class Follower:
    """It comes after some machines. Before one of them goes down it gets `stand_back`, and afterwards `update`."""

    follows: tuple[str, ...] = ()
    """It follows the machines that it depends on, and those that share with it a resource of one of these types."""
    follows_resizes = True
    sends_traffic = False
    """It stands back before its machine is drained, and returns only when that has been checked."""

    def stand_back(self, resource: Resource) -> None:
        raise NotImplementedError


class Postponed(HearthError):
    """The write has handed its work to the caller, and is made again after a pause."""


class RunsOverSsh:
    """Its writes may need a config run on a server, which the caller does at a pause. They then raise Postponed."""

    def needs_pause(self, resource: Resource, leaves: bool) -> bool:
        """Whether its step, or its delete, may still hand out a chore."""
        raise NotImplementedError

    def take_leave(self, resource: Resource) -> None:
        """The part of its delete that needs the caller. It comes before the commit."""
        raise NotImplementedError

    def chore(self, resource: Resource) -> Chore | None:
        """The one that it has handed out, until that is answered."""
        raise NotImplementedError

    def receive(self, resource: Resource, reply: Body) -> None:
        raise NotImplementedError

    def failure_in(self, chore: Chore, reply: Body) -> str | None:
        """For the chore of a rollback, whose resource may be gone."""
        raise NotImplementedError


class ScalesGroup:
    """`stack_scale` can apply it. It has the properties `auto_scaling_group_id` and `cooldown`."""

    def adjusted(self, policy: Properties, size: int) -> int:
        """The size that it asks for, before the group's limits."""
        raise NotImplementedError

    def alarm_url(self, resource: Resource) -> str:
        """What an alarm names it by."""
        raise NotImplementedError


class CallsPolicies:
    """An alarm. `stack_scale` asks it which policies to apply."""

    def calls_now(self, resource: Resource) -> list[str]:
        """The URLs that its present state stands for."""
        raise NotImplementedError

    def called_once_at(self, resource: Resource) -> float | None:
        """When that state began, in seconds since the epoch. None if it calls again and again while the state lasts."""
        raise NotImplementedError


class Suspendable:
    """It takes part when its stack is suspended or resumed."""

    def can_suspend(self, resource: Resource) -> bool:
        """Whether a suspend has work to do on it. Raises Invalid if it runs, and cannot be suspended."""
        raise NotImplementedError

    def can_resume(self, resource: Resource) -> bool:
        raise NotImplementedError

    def suspend(self, resource: Resource) -> None:
        raise NotImplementedError

    def resume(self, resource: Resource) -> None:
        raise NotImplementedError
