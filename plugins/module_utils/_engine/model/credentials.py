"""Tells the metadata that may hold a credential, where no template says which is hidden."""

from __future__ import annotations

import re

_KEY = re.compile(
    r"(?i)passw|passphrase|passcode|secret|token|credential|(api|access|private|auth|license|url)[\W_]?key"
    r"|(?<![a-z])(pass|pwd|pw|psk)(?![a-z])"
)
_VALUE = re.compile(r"(?i)PRIVATE KEY|://[^/\s:@]*:[^/\s]+@|(passw(or)?d|secret|token|_sig|signature)\W?\s*[=:]")


def looks_secret(value: object, key: object = "") -> bool:
    return bool(_KEY.search(str(key)) or _VALUE.search(str(value)))
