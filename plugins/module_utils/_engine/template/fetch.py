"""Reads one file or URL, within the limits."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from . import limits

_TOO_LARGE = f"it is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB"


class Unreadable(Exception):
    """Its text is the reason."""


class Absent(Unreadable):
    pass


class TooSlow(Unreadable):
    pass


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def public_form(url: str) -> str:
    """Without the password and the signature that a URL may carry."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def read_file(path: str, read: Callable[[str], bytes] | None) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is not a regular file")
        # Vault's armour makes a file four times as long.
        if status.st_size > 5 * limits.FILE_BYTES:
            raise Unreadable(_TOO_LARGE)
        content = read(path) if read else Path(path).read_bytes()
    except FileNotFoundError:
        raise Absent("there is no such file") from None
    except OSError as error:
        raise Unreadable(str(error.strerror or "it cannot be opened").lower()) from None
    except ValueError:
        raise Unreadable("that is not a valid path") from None
    if len(content) > limits.FILE_BYTES:
        raise Unreadable(_TOO_LARGE)
    return content


def read_url(url: str) -> bytes:
    """A socket's timeout starts anew with each byte, so the deadline is kept from outside."""
    outcome: list[bytes | Unreadable] = []

    def download() -> None:
        try:
            outcome.append(_download(url))
        except Unreadable as error:
            outcome.append(error)

    thread = threading.Thread(target=download, daemon=True)
    thread.start()
    thread.join(limits.FETCH_SECONDS)
    if not outcome:
        raise TooSlow(f"it did not arrive within the limit of {limits.FETCH_SECONDS} seconds")
    if isinstance(outcome[0], Unreadable):
        raise outcome[0]
    return outcome[0]


def _download(url: str) -> bytes:
    import http.client
    from urllib import error, request
    from urllib.parse import quote

    # No handler for file: and ftp:, so that no redirect can lead there.
    opener = request.OpenerDirector()
    for handler in (
        request.ProxyHandler(),
        request.UnknownHandler(),
        request.HTTPHandler(),
        request.HTTPSHandler(),
        request.HTTPDefaultErrorHandler(),
        request.HTTPRedirectHandler(),
        request.HTTPErrorProcessor(),
    ):
        opener.add_handler(handler)
    try:
        if urlsplit(url).username:
            raise Unreadable("a user and password in a URL are not supported")
        with opener.open(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), timeout=2 * limits.FETCH_SECONDS) as reply:
            content = bytes(reply.read(limits.FILE_BYTES + 1))
            if len(content) > limits.FILE_BYTES:
                raise Unreadable(_TOO_LARGE)
            if reply.length:
                raise Unreadable("the server's answer broke off")
    except error.HTTPError as refusal:
        refusal.close()
        raise Unreadable(f"the server answered with status {refusal.code}") from None
    except OSError as failure:
        raise Unreadable(str(getattr(failure, "reason", failure))) from None
    except (http.client.HTTPException, ValueError):
        raise Unreadable("the URL or the server's answer is not valid") from None
    return content
