"""Gives the resources of one of Heat's stacks `deletion_policy: Retain`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...cloud.call_errors import CloudError, OutcomeUnknown
from ...cloud.endpoint import Body
from ...errors import HearthError
from ...model.context import Context
from .edits import description_key, has_hooks, retaining, unretained
from .heat_api import HeatStack, Tree, facts_of

_LAST_UPDATE = "Released by hearth.openstack. This update is meant to fail at servers that were replaced."
"""As the template's description, it tells a later run that the update before this one was complete."""


def state_of(facts: Body) -> tuple[Any, ...]:
    return facts.get("stack_status"), facts.get("updated_time")


@dataclass
class Retention:
    heat: Tree
    context: Context
    stack: HeatStack
    names: list[str]
    gone: list[str]
    """Servers that are gone and must be retained even so. Heat stores the policy, then misses the server and stops."""
    request: Callable[[HeatStack, Body], Body]

    def apply(self) -> None:
        facts, template = self._at_rest(), self.heat.get("template", self.stack)
        if template.get(description_key(template)) == _LAST_UPDATE:
            return
        hooked = has_hooks(self.heat.get("environment", self.stack))
        if unretained(template, self.names) or hooked or not _is_complete(facts):
            template = retaining(template, self.names)
            facts = self._update(template, facts)
            if not _is_complete(facts):
                raise HearthError(
                    f"Heat's stack {self.stack.name} is {facts['stack_status']}, and still holds the resources: "
                    f"{facts['stack_status_reason']}"
                )
        if unretained(template, self.gone):
            self._update(retaining(template, self.gone) | {description_key(template): _LAST_UPDATE}, facts)

    def verify(self, now: Tree) -> None:
        template = self.heat.get("template", self.stack)
        lacking = unretained(template, [*self.names, *self.gone])
        if not _is_complete(self._at_rest()):
            is_last = template.get(description_key(template)) == _LAST_UPDATE
            held = now.inside(self.stack).values()
            missed = [each.name for each in held if f"Instance {each.id} could not be found" in each.reason]
            lacking += [name for name in self.gone if name not in missed] if is_last else [*self.names, *self.gone]
        if lacking:
            raise HearthError(
                f"Heat's stack was not deleted: {self.stack.name} may not retain {', '.join(sorted(set(lacking)))}."
            )

    def _at_rest(self, unlike: Any = None) -> Body:
        for _ in self.context.waiter.rounds(f"Heat to update its stack {self.stack.name}"):
            facts = facts_of(self.context.cloud, self.stack)
            if facts is None:
                break
            if not facts["stack_status"].endswith("IN_PROGRESS") and state_of(facts) != unlike:
                return facts
        raise HearthError(f"Someone deleted Heat's stack {self.stack.name} during the release.")

    def _update(self, template: Body, before: Body) -> Body:
        cloud, request = self.context.cloud, self.request(self.stack, template)
        # Heat's time stamps count in seconds, and only they tell this update's end from the last one's.
        cloud.sleep(1 if before.get("updated_time") else 0)
        try:
            # A PATCH keeps the parameters, hidden ones too.
            cloud.orchestration.patch(self.stack.path, request, repeatable=False)
        except OutcomeUnknown:
            rounds = self.context.waiter.rounds("a lost reply", cloud.pace.lost_reply)
            if all(state_of(facts_of(cloud, self.stack) or {}) == state_of(before) for _ in rounds):
                raise
        except CloudError as error:
            if error.status != 400:
                raise
            raise HearthError(
                f"Heat no longer accepts its own template: {error} If it misses an image, a flavor or a keypair, "
                f"create any with that name, and keep it until the release ends."
            ) from error
        return self._at_rest(unlike=state_of(before))


def _is_complete(facts: Body) -> bool:
    return bool(facts["stack_status"].endswith("_COMPLETE"))
