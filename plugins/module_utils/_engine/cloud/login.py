"""The run's one login, and its renewal."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from .call_errors import CloudError, NotAuthenticated, Unavailable
from .replies import network_words, untrusted_certificate

if TYPE_CHECKING:
    from keystoneauth1.access import AccessInfo
    from keystoneauth1.identity.base import BaseIdentityPlugin
    from keystoneauth1.session import Session

CERTIFICATE_ADVICE = "Name the certificate of its authority in ca_cert."


class Login:
    def __init__(self, session: Session, plugin: BaseIdentityPlugin, *, token_only: bool) -> None:
        self.session = session
        self.is_known_to: dict[str, bool] = {}
        """By a service's title: it has taken a token of this user, or has refused a new one too."""
        self._plugin = plugin
        self._token_only = token_only
        self._lock = threading.Lock()

    def access(self) -> AccessInfo:
        """Logs in if there is no token, or it is about to expire. `Unavailable` is worth another try."""
        from keystoneauth1.exceptions import ClientException

        try:
            return self._plugin.get_access(self.session)
        except ClientException as error:
            raise self._explain(error) from None

    def discard(self, token: str | None) -> None:
        """Of many calls that were refused the same token, only the first causes a new login."""
        with self._lock:
            current = self._plugin.auth_ref
            if current is not None and current.auth_token == token:
                self._plugin.invalidate()

    def _explain(self, error: Exception) -> CloudError:
        from keystoneauth1 import exceptions

        parts = urlsplit(self._plugin.auth_url or "")
        keystone = f"Keystone at {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        status = getattr(error, "http_status", 0)
        if untrusted_certificate(error):
            return CloudError(
                f"The certificate of {keystone} is not trusted ({network_words(error)}). {CERTIFICATE_ADVICE}"
            )
        if isinstance(error, exceptions.ConnectionError | exceptions.DiscoveryFailure):
            reason = (
                network_words(error) if isinstance(error, exceptions.ConnectionError) else "no identity API answers"
            )
            return Unavailable(f"Cannot reach {keystone} ({reason}). Check auth_url and the network.", words=reason)
        if status == 429 or status >= 500:
            return Unavailable(f"{keystone} answered {status} to the login. Try again later.", status)
        if self._token_only and status in (401, 404):
            return NotAuthenticated(
                f"{keystone} refused the token ({status}): it has expired or is not valid, and a token alone cannot "
                "be renewed. Run again with a new token, or log in with a password or an application credential.",
                status,
            )
        if status in (401, 403):
            return NotAuthenticated(
                f"Authentication failed: {keystone} refused the credentials ({status}). "
                "Check the user, password, project and domains, or the application credential.",
                status,
            )
        # Keystone's 400s can quote the request, password included.
        words = f"it answered {status}" if status else str(error).rstrip(".")
        return NotAuthenticated(
            f"Authentication failed at {keystone}: {words}. "
            "Check auth_url, and that the user and the project each have a domain.",
            status,
        )
