"""Wait conditions: they hold the run until guests have signalled their handle."""

from __future__ import annotations

import copy
import json
from dataclasses import asdict
from typing import Any

from ...cloud.endpoint import Body
from ...model.facets import Follower
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from ...state.notes import Saved
from ...tasks import Waiting
from .signals.senders import HANDLE_ID, senders
from .signals.waiting_for_guests import HANDLES, Checkpoint, GuestWait, handle_named, why_unreachable
from .state_only import StateOnly

_HANDLE = Prop(required=True)
_TIMEOUT = Prop("number", "update", required=True, minimum=1, maximum=43200)
_COUNT = Prop("integer", "update", default=1, minimum=1)


class WaitCondition(StateOnly, Follower, Importer):
    name = "OS::Heat::WaitCondition"
    properties = {"handle": _HANDLE, "timeout": _TIMEOUT, "count": _COUNT}
    attributes: tuple[str, ...] = ("data",)
    # It has no object of its own, but a rollback that brings it back must wait as a create does.
    service = "compute"
    follows = tuple(HANDLES)
    follows_resizes = False
    has_object = False

    def vet(self, resource: Resource) -> None:
        reference = self._given(resource, "handle")
        if not isinstance(reference, str) or resource.context.offline:
            return
        name, handle = self._spelt("handle"), handle_named(resource.context, reference)
        if handle is None:
            raise Invalid(f"property {name} is not a wait condition handle of this stack", name)
        will_wait = resource.record.id is None or resource.followed or self._spelt("count") in resource.changed
        if will_wait and not resource.undoing and (deafness := why_unreachable(resource.context, handle)):
            raise Invalid(deafness, name)

    def altered_attributes(self, resource: Resource) -> set[str]:
        return set(self.attributes) if resource.followed or self._spelt("count") in resource.changed else set()

    def attribute(self, resource: Resource, name: str) -> Any:
        return json.dumps(resource.data.get("start", {}).get("said", {})) if name in self.attributes else None

    def reserve(self, resource: Resource) -> None:
        """The signals stay with the handle, so a condition that takes over from one must know which are void."""
        for other in resource.siblings:
            if other.type == self.name and other.properties.get(key := self._spelt("handle")) == resource.declared[key]:
                resource.data.update(copy.deepcopy(other.data))

    def find(self, resource: Resource) -> list[Body]:
        return [self.create(resource)]

    def finish_create(self, resource: Resource) -> Waiting[None]:
        return self._finish(resource, self._given(resource, "count"))

    def remember(self, resource: Resource) -> Saved:
        return {"start": copy.deepcopy(resource.data.get("start", {}))}

    def stand_back(self, resource: Resource) -> None:
        if not resource.undoing:
            self._guest_wait(resource).pause()
            resource.save()

    def update(self, resource: Resource) -> Waiting[None]:
        count = self._given(resource, "count")
        # Servers that were only added owe no more than the count has grown.
        grown = max(0, count - resource.applied[self._spelt("count")])
        return self._finish(resource, count if "latest" in resource.data else grown)

    def _finish(self, resource: Resource, most_owed: int) -> Waiting[None]:
        guests = self._guest_wait(resource)
        if not resource.undoing:
            guests.warn_of_losses(self._given(resource, "count"))
            yield from guests.wait(self._given(resource, "count"), self._given(resource, "timeout"), most_owed)
            return
        resource.data.pop("latest", None)
        resource.data["start"] = resource.saved.get("start", resource.data.get("start", {}))
        guests.resume()

    def _guest_wait(self, resource: Resource) -> GuestWait:
        return GuestWait(resource, self._given(resource, "handle"))

    def _given(self, resource: Resource, name: str) -> Any:
        return resource.properties[self._spelt(name)]

    def _spelt(self, name: str) -> str:
        return name

    def adopt(self, resource: Resource, origin: Origin) -> None:
        resource.data["start"] = asdict(Checkpoint(said=json.loads(origin.attribute(self.attributes[0]) or "{}")))

    def finish_adoption(self, resource: Resource) -> None:
        """The servers that run now have signalled, to Heat."""
        if handle := HANDLE_ID.search(str(self._given(resource, "handle"))):
            resource.data["start"]["senders"] = sorted(senders(resource.context, handle[0]))


class CfnWaitCondition(WaitCondition):
    name = "AWS::CloudFormation::WaitCondition"
    properties = {"Handle": _HANDLE, "Timeout": _TIMEOUT, "Count": _COUNT}
    attributes = ("Data",)

    def _spelt(self, name: str) -> str:
        return name.capitalize()
