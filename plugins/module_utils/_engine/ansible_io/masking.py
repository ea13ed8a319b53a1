"""The last net under the engine's own masking: the secrets that the caller named, wherever they turn up.

Ansible's `no_log` stars out every substring, so a secret "1" would ruin each address and digest of a result.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..quoting import alone
from ..values import KNOWN_LATER, MASK, leaves
from .specs import Options

_CREDENTIAL_KEY = re.compile(r"password|passcode|secret|token(?!_endpoint|_type)")
_STORE_PASSWORD = re.compile(r"://[^/:@]*:(.+)@|[?&]password=([^&]+)")
NO_LOG = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
"""What Ansible puts in place of a value that is wholly secret."""


class Mask:
    def __init__(self, secrets: Iterable[object]) -> None:
        self._secrets = {str(secret) for secret in secrets if not isinstance(secret, bool | None) and secret != ""}
        patterns = [alone(secret) for secret in sorted(self._secrets, key=len, reverse=True)]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def text(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def data(self, value: Any) -> Any:
        if self._pattern is None:
            return value
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if not isinstance(value, bool | None) and str(value) in self._secrets:
            return NO_LOG
        return self.text(value) if isinstance(value, str) else value


def named_secrets(options: Options) -> list[object]:
    return [*_credentials(options), *secret_parameters(options)]


def secret_parameters(options: Options) -> list[object]:
    return [leaf for leaf in leaves(options.get("secret_parameters")) if leaf != KNOWN_LATER]


def _credentials(options: Options) -> Iterator[object]:
    yield options["state_passphrase"]
    yield options["previous_state_passphrase"]
    for store in ("state_store", "target_state_store"):
        for match in _STORE_PASSWORD.finditer(options.get(store) or ""):
            yield from match.groups()
    pending = [options["auth"], options["cloud"]]
    for settings in pending:
        for key, value in settings.items() if isinstance(settings, dict) else ():
            if isinstance(value, dict):
                pending.append(value)
            elif _CREDENTIAL_KEY.search(key):
                yield value
