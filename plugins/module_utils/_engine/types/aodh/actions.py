"""An alarm's actions, which Aodh gets in another form than the template's if they name a scaling policy."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import Secret, is_known, leaves, reveal
from ..heat.scaling_policy import NO_RECEIVER, is_policy_url

NAMES = ("alarm_actions", "ok_actions", "insufficient_data_actions")
PROP = Prop("list", "update", default=[], item=Prop(), unordered=True)


def _urls(actions: Any) -> list[str]:
    """Those that are known."""
    return [each for each in leaves(reveal(actions)) if isinstance(each, str) and each]


def untrusted(url: str) -> str:
    """With `trust+`, which Heat's policies need, Aodh would send the receiver a token of the stack's owner."""
    plain = url.removeprefix("trust+")
    return plain if is_policy_url(plain) else url


def names_a_policy(actions: Any) -> bool:
    return any(is_policy_url(untrusted(url)) for url in _urls(actions))


def check(properties: Properties) -> None:
    for name in NAMES:
        for url in _urls(properties[name]):
            if url.startswith("trust+heat:"):
                raise Invalid(f"property {name} cannot call Heat, which does not hold this stack", name)
            if not re.match(r"[a-zA-Z][\w+.-]*:", url):
                raise Invalid(f"property {name} must list URLs. For a policy, give its attribute alarm_url", name)


def as_sent(actions: list[str]) -> list[str]:
    """Aodh would log an error for each call to a policy that has no receiver."""
    return [url for url in dict.fromkeys(map(untrusted, _urls(actions))) if not url.startswith(NO_RECEIVER)]


def _as_stored(urls: Iterable[str]) -> set[str]:
    """Aodh drops the empty parts at a URL's end."""
    return {url.rstrip("?#").removesuffix("//") for url in urls}


def as_given(resource: Resource, name: str, live: list[str]) -> Any:
    """The template's list, if that is what Aodh was sent. Another URL may be signed, as Heat's are."""
    for given in (resource.record.properties.get(name), resource.declared.get(name)):
        if given is not None and is_known(given) and _as_stored(as_sent(given)) == _as_stored(live):
            return given
    return [Secret(url) if re.search("[?@]", url) and not is_policy_url(url) else url for url in live]
