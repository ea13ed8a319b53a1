"""Reads what a failed call says, in each service's dialect."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from ..errors import HearthError
from ..values import scrub
from .call_errors import CloudError, Conflict, NotAuthenticated, NotFound, OverQuota, Unavailable

if TYPE_CHECKING:
    from requests import Response

LONGEST_WORDS = 1000
_QUOTA = re.compile(r"quota (exceeded|has been met)|exceeds? .*quota|maximum number of .* exceeded|overquota", re.I)
RATE_LIMITED = (429, 498)
"""The second is Swift's and Ceph's."""
_CLASSES = {401: NotAuthenticated, 404: NotFound, 409: Conflict, 413: OverQuota}


def error_of(service: str, call: str, reply: Response) -> CloudError:
    status = reply.status_code
    kind, said = _kind_and_text(reply)
    words = _tidied(said)
    error_class = _CLASSES.get(status, CloudError)
    if status in (403, 409) and _QUOTA.search(f"{kind} {words}"):
        error_class = OverQuota
    elif status in RATE_LIMITED or (status >= 500 and status != 501):
        error_class = Unavailable

    def message() -> str:
        """Masked before it is folded and cut, and only on demand: most errors, such as a 404, are never shown."""
        return f"{service} answered {status} to {scrub(call)}: {_tidied(scrub(said))}"

    return error_class(message, status, kind, words)


def _kind_and_text(reply: Response) -> tuple[str, str]:
    try:
        kind, text = _from_json(reply.json())
    except ValueError:
        kind, text = "", ""
    return kind, _cut(text or reply.text.strip() or reply.reason or "", 20 * LONGEST_WORDS)


def _tidied(text: str) -> str:
    if re.search(r"<(html|body|h1|p|br)\b", text, re.I):
        text = re.sub(r"<(head|style|script)\b.*?</\1>", " ", text, flags=re.I | re.S)
        text = html.unescape(re.sub(r"<[^<>]*>", " ", text))
    return _cut(" ".join(text.split()), LONGEST_WORDS) or "no reason given"


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "..."


def _from_json(body: Any) -> tuple[str, str]:
    """Octavia and Glance put the message at the top; the others wrap it under a name that varies."""
    if not isinstance(body, dict):
        return "", ""
    if isinstance(body.get("error_message"), str):
        # Ironic's is JSON inside JSON.
        return _from_json(json.loads(body["error_message"]))
    for part in (body, *body.values()):
        if isinstance(part, dict) and (
            words := part.get("message") or part.get("faultstring") or part.get("description")
        ):
            return str(part.get("type") or ""), str(words)
    return "", str(body.get("NeutronError") or "")


def retry_after(reply: Response) -> float:
    """The seconds that the reply asks for, or 0."""
    value = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        now = parsedate_to_datetime(reply.headers["Date"]) if "Date" in reply.headers else datetime.now(UTC)
        return max(0.0, (parsedate_to_datetime(value) - now).total_seconds())
    except (TypeError, ValueError):
        return 0.0


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _own_causes(error: BaseException) -> Iterator[BaseException]:
    """Stops at an error of ours: that one was being handled when the call was made, and is another call's."""
    for cause in _causes(error):
        if isinstance(cause, HearthError):
            return
        yield cause


def never_connected(error: BaseException) -> bool:
    """Whether it is certain that no byte of the request left. keystoneauth's own classes do not tell."""
    from urllib3.exceptions import ConnectTimeoutError, NewConnectionError

    return any(isinstance(cause, NewConnectionError | ConnectTimeoutError) for cause in _own_causes(error))


def untrusted_certificate(error: BaseException) -> bool:
    import ssl

    return any(isinstance(cause, ssl.SSLCertVerificationError) for cause in _own_causes(error))


def network_words(error: BaseException) -> str:
    """The innermost reason, such as `Connection refused`, without the layers that wrapped it."""
    root = [error, *(cause for cause in _own_causes(error) if isinstance(cause, OSError))][-1]
    return str(getattr(root, "verify_message", None) or getattr(root, "strerror", None) or root).rstrip(".")
