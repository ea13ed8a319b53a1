"""Temporary URLs. Stores differ in the key, the digest and the path that they expect, and do not say which."""

from __future__ import annotations

import hmac
import re
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from weakref import WeakKeyDictionary

from ....cloud.call_errors import CloudError, is_refusal
from ....model.context import Context
from .account_key import account_key
from .mailbox import OBJECT, TRIAL

if TYPE_CHECKING:
    from ....cloud.client import Cloud
    from ....cloud.service import Service

# The URL stands in user data, where a new one would replace the server. So it is good until 2100.
_EXPIRES = 4102444800
_DIGESTS = ("sha256", "sha512", "sha1")


@dataclass(frozen=True)
class Features:
    """What the store says of itself. The defaults are for one that does not."""

    digests: tuple[str, ...] = ("sha256", "sha1")
    allows_head: bool = True
    account_keys_only: bool = False
    checks_container_keys: bool = False
    """Then the account's key would do no better."""


_FEATURES: WeakKeyDictionary[Context, Features | None] = WeakKeyDictionary()


def features_of(context: Context) -> Features | None:
    """None if this user can have no temporary URLs."""
    with context.lock(Features):
        if context not in _FEATURES:
            _FEATURES[context] = _read_features(context.cloud)
        return _FEATURES[context]


def _read_features(cloud: Cloud) -> Features | None:
    if not cloud.has("object-store") or cloud.object_store.probe("") == "refused":
        return None
    try:
        # What a cluster can do is told beside /v1, not below the account.
        info = cloud.object_store.get("/../../info", retries=False)
    except CloudError:
        return Features()
    if not isinstance(info, dict) or "swift" not in info:
        return Features()
    if "tempurl" not in info:
        return None
    allowed, methods = info["tempurl"].get("allowed_digests"), info["tempurl"].get("methods", ("PUT", "HEAD"))
    digests = tuple(digest for digest in _DIGESTS if digest in allowed) if allowed else ("sha1", "sha256")
    # Ceph has a word of its own for Swift's max_object_name_length.
    is_ceph = "max_object_name_size" in info["swift"]
    is_swift = not is_ceph and "max_object_name_length" in info["swift"]
    return Features(digests, "HEAD" in methods, is_ceph, is_swift) if digests and "PUT" in methods else None


@dataclass(frozen=True)
class Signer:
    key: str = field(repr=False)
    digest: str
    whole_path: bool
    """Swift signs from /v1 on, whatever a proxy puts before that. Ceph signs a prefix with its own /swift too."""

    def query(self, swift: Service, container: str, name: str, *, prefix: bool, method: str = "PUT") -> dict[str, str]:
        path = unquote(urlsplit(f"{swift.url}/{container}/{name}").path)
        path = path if self.whole_path else re.sub(r"^.*?(?=/v1/)", "", path)
        text = f"{method}\n{_EXPIRES}\n{'prefix:' if prefix else ''}{path}"
        signature = hmac.new(self.key.encode(), text.encode(), self.digest).hexdigest()
        query = {"temp_url_sig": signature, "temp_url_expires": str(_EXPIRES)}
        return query | {"temp_url_prefix": name} if prefix else query

    def url(self, swift: Service, container: str, name: str = OBJECT, method: str = "PUT") -> str:
        query = self.query(swift, container, name, prefix=False, method=method)
        return f"{swift.url}/{container}/{name}?{urlencode(query)}"

    def own_object(self, swift: Service, container: str, versioned: bool) -> str:
        """A shell word for the URL of an object that the guest names.

        Of two signals that arrive together under one name, one is lost. Without versions, so is any earlier one.
        """
        name = "$(hostname)-$$" if versioned else "$(hostname)-$$-$(od -An -N8 -tx1 /dev/urandom|tr -dc 0-9a-f)"
        query = urlencode(self.query(swift, container, OBJECT, prefix=True))
        return f"'{swift.url}/{container}/{OBJECT}-'{name}'?{query}'"

    def works(self, swift: Service, container: str, *, prefix: bool) -> bool:
        """Sends what a guest would, with no token, but under a name that is no signal."""
        params = self.query(swift, container, TRIAL, prefix=prefix)
        try:
            swift.request("PUT", f"/{container}/{TRIAL}", data=b"no signal", params=params, anonymous=True)
        except CloudError as error:
            if is_refusal(error) or error.status in (400, 404, 405):
                return False
            raise
        return True


def working_signers(context: Context, container: str, key: str) -> tuple[Signer | None, Signer | None]:
    """For one object, and for a prefix. The container's own key is preferred, as it opens nothing else."""
    swift, features = context.cloud.object_store, features_of(context) or Features()
    # Ceph takes the whole path in both kinds of signature.
    paths = [True, False] if features.account_keys_only else [False, True]
    paths = paths[: 1 if urlsplit(swift.url).path.startswith("/v1/") else 2]

    def first(key: str) -> Signer | None:
        signers = (Signer(key, digest, whole) for whole in paths for digest in features.digests)
        return next((signer for signer in signers if signer.works(swift, container, prefix=False)), None)

    signer = None
    # A replica of the container may not have its key yet.
    for _ in () if features.account_keys_only else context.waiter.rounds("a key", context.cloud.pace.lost_reply / 5):
        if signer := first(key):
            break
    if signer is None and not features.checks_container_keys and (shared := account_key(context, container)):
        signer = first(shared)
    if signer is None:
        return None, None
    variants = (replace(signer, whole_path=whole) for whole in paths)
    return signer, next((each for each in variants if each.works(swift, container, prefix=True)), None)


def is_signed_with(keys: list[str], swift: Service, container: str, url: str) -> bool:
    signers = (Signer(*each) for each in product(keys, _DIGESTS, (False, True)))
    return any(signer.url(swift, container) == url for signer in signers)


def is_refused(cloud: Cloud, url: str) -> bool:
    """A signature for PUT is good for HEAD too. It is no proof alone, since a cache may turn HEAD into GET."""
    place, _, query = url.partition("?")
    path = place.removeprefix(cloud.object_store.url)
    # One that was made for another interface of the store cannot be judged from here.
    if path == place:
        return False
    try:
        cloud.object_store.request("HEAD", path, params=dict(parse_qsl(query)), anonymous=True)
    except CloudError as error:
        return is_refusal(error)
    return False
