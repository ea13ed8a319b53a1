"""Sends one call to one service, and decides whether to send it again."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .call_errors import CloudError, NotAuthenticated, OutcomeUnknown, TimedOut, Unavailable
from .control import Control, backoff
from .login import CERTIFICATE_ADVICE, Login
from .pace import Pace
from .replies import RATE_LIMITED, error_of, network_words, never_connected, retry_after, untrusted_certificate
from .slots import Slots

if TYPE_CHECKING:
    from requests import Response

LOG = logging.getLogger("openstack.hearth")
MOST_RENEWALS = 8
"""For one call. A proxy that cannot reach Keystone refuses good tokens too, so one renewal is not enough."""


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    path: str
    headers: Mapping[str, str]
    json: Any = None
    data: bytes | str | None = None
    params: Mapping[str, Any] | None = None
    repeatable: bool = True
    retries: bool = True
    anonymous: bool = False
    timeout: float | None = None
    """Seconds to wait for each attempt's reply, if that is less than the connection's own limit."""
    renewals: int = MOST_RENEWALS
    """How many new tokens are tried after a 401."""

    @property
    def writes(self) -> bool:
        """Cinder changes the associations of QoS specs with a GET."""
        is_association = self.path.startswith("/qos-specs/") and self.path.endswith(("/associate", "/disassociate"))
        return self.method not in ("GET", "HEAD") or is_association

    @property
    def sort(self) -> str:
        """The same for calls that should take about as long."""
        return self.method + re.sub(r"[0-9a-f-]{32,36}", "", self.path)

    def __str__(self) -> str:
        return f"{self.method} {self.path.partition('?')[0] or '/'}"


@dataclass(frozen=True)
class _Setback:
    """A failure that may pass."""

    error: CloudError
    maybe_done: bool = False
    pause: float = 0
    token: str | None = None
    """The one that was refused."""


@dataclass(frozen=True)
class Transport:
    title: str
    login: Login
    pace: Pace
    control: Control
    slots: Slots
    before_write: Callable[[Call], None]
    """It stops the call by raising."""
    on_write: Callable[[], None]

    def send(self, call: Call) -> Response:
        if call.writes:
            self.before_write(call)
        pauses, renewals = backoff(self.pace), 0
        failing_since: float | None = None
        while isinstance(outcome := self._attempt(call), _Setback):
            error = outcome.error
            if isinstance(error, NotAuthenticated):
                renewals += 1
                if renewals > min(call.renewals, MOST_RENEWALS if call.retries else 1):
                    raise _reworded(error, NotAuthenticated, "It refused a new token too.")
                self.login.discard(outcome.token)
                if renewals > 1:
                    self._pause(next(pauses), error)
                continue
            if outcome.maybe_done and not call.repeatable:
                raise _reworded(error, OutcomeUnknown, "The call may have been carried out.")
            if not call.retries:
                raise error
            failing_since = failing_since or time.monotonic()
            left = failing_since + self.pace.outage - time.monotonic()
            if left <= 0:
                raise _reworded(error, Unavailable, f"It was tried for {self.pace.outage:g} seconds.")
            if outcome.pause > self.pace.outage:
                raise _reworded(error, Unavailable, f"It asks to be left alone for {outcome.pause:.0f} seconds.")
            self._pause(outcome.pause + min(next(pauses), left), error)
        return outcome

    def _pause(self, seconds: float, error: CloudError) -> None:
        try:
            self.control.sleep(seconds)
        except TimedOut:
            raise TimedOut(f"Timed out while trying a call again. {error}") from None

    def _attempt(self, call: Call) -> Response | _Setback:
        from keystoneauth1.exceptions import ConnectionError as NoReply

        with self.slots.hold(write=call.writes):
            try:
                token = None if call.anonymous else self.login.access().auth_token
            except Unavailable as error:
                return _Setback(error)
            # After the wait for a slot and for a token, either of which can outlast a lock's lease.
            if call.writes:
                self.control.check_cancelled()
                self.control.guard()
            started = time.monotonic()
            try:
                reply = self._exchange(call, token)
            except NoReply as error:
                return self._no_reply(call, error)
            finally:
                if call.writes:
                    self.on_write()
            return self._judge(call, reply, token, started)

    def _exchange(self, call: Call, token: str | None) -> Response:
        # keystoneauth's own retries would repeat a create, and its log would hold user data and passwords.
        return self.login.session.request(
            call.url,
            call.method,
            json=call.json,
            data=call.data,
            params=call.params,
            headers={**call.headers, **({} if call.anonymous else {"X-Auth-Token": token or ""})},
            timeout=self._timeout(call),
            authenticated=False,
            raise_exc=False,
            connect_retries=0,
            log=False,
        )

    def _timeout(self, call: Call) -> Any:
        usual: Any = self.login.session.timeout
        return usual if call.timeout is None else tuple(min(limit, call.timeout) for limit in usual)

    def _judge(self, call: Call, reply: Response, token: str | None, started: float) -> Response | _Setback:
        status, seconds = reply.status_code, time.monotonic() - started
        request_id = reply.headers.get("X-Openstack-Request-Id", "")
        LOG.info("%s %s: %d in %.3f s %s", self.title, call, status, seconds, request_id)
        if token and (status < 400 or status in (403, 404)):
            self.login.is_known_to[self.title] = True
        if status < 400:
            self.slots.answered(call.sort, started, seconds)
            return reply
        error = error_of(self.title, str(call), reply)
        if status == 401 and not call.anonymous:
            return _Setback(error, token=token)
        if status in RATE_LIMITED:
            self.slots.refused(started)
        if isinstance(error, Unavailable):
            return _Setback(error, maybe_done=status not in RATE_LIMITED, pause=retry_after(reply))
        raise error

    def _no_reply(self, call: Call, error: Exception) -> _Setback:
        words = network_words(error)
        LOG.info("%s %s: %s", self.title, call, words)
        if untrusted_certificate(error):
            raise CloudError(f"{self.title}'s certificate is not trusted ({words}). {CERTIFICATE_ADVICE}") from None
        failure = Unavailable(f"{self.title} did not answer {call}: {words}", words=words)
        return _Setback(failure, maybe_done=not never_connected(error))


def _reworded(error: CloudError, error_class: type[CloudError], sentence: str) -> CloudError:
    return error_class(f"{str(error).rstrip('.')}. {sentence}", error.status, error.kind, error.words)
