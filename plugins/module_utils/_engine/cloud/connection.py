"""From the connection options of openstack.cloud to a cloud that is logged in."""

from __future__ import annotations

import logging
import os
import sys
import threading
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..errors import HearthError, did_you_mean
from .call_errors import NotAuthenticated, Unavailable
from .catalog import APIS, Catalog
from .client import DEFAULT_CONCURRENCY, Cloud
from .control import Control, backoff
from .login import Login
from .pace import Pace

if TYPE_CHECKING:
    from keystoneauth1.access import AccessInfo
    from keystoneauth1.session import Session
    from openstack.config import OpenStackConfig
    from openstack.config.cloud_region import CloudRegion

DEFAULT_TIMEOUT = 120.0
CONNECT_TIMEOUT = 10.0
LOGIN_ATTEMPTS = 6
UNREACHABLE_ATTEMPTS = 3
"""Fewer, because the likely cause is a wrong address, which should not take minutes to be told."""

_SDK_NAMES = {
    "auth": "auth",
    "auth_type": "auth_type",
    "region_name": "region_name",
    "interface": "interface",
    "validate_certs": "verify",
    "ca_cert": "cacert",
    "client_cert": "cert",
    "client_key": "key",
    "api_timeout": "api_timeout",
}
_HOW_TO_CHOOSE = "Set the option cloud to a name from clouds.yaml, give the option auth, or set the OS_* variables."


def connect(
    options: Mapping[str, Any], *, pace: Pace, concurrency: int | None = None, cancelled: threading.Event
) -> Cloud:
    if concurrency is not None and concurrency < 1:
        raise HearthError(f"concurrency must be at least 1, not {concurrency}.")
    concurrency = concurrency or DEFAULT_CONCURRENCY
    _require_sdk()
    _set_up_log(options.get("sdk_log_path"), options.get("sdk_log_level"))
    config = _configuration(options)
    login = _login(config, concurrency)
    try:
        access = _first_access(login, pace, Control(cancelled))
        if not access.project_id:
            raise NotAuthenticated("The login names no project. Add project_name or project_id to the credentials.")
        return Cloud(login, Catalog(config, access), pace, concurrency, cancelled)
    except BaseException:
        login.session.session.close()
        raise


def _require_sdk() -> None:
    try:
        import openstack.config  # noqa: F401
    except ImportError as error:
        raise HearthError(
            f"The Python package openstacksdk cannot be imported by {sys.executable} ({error}). Install it with "
            f"'{sys.executable} -m pip install openstacksdk', or set ansible_python_interpreter to one that has it."
        ) from None


def _set_up_log(path: str | None, level: str | None) -> None:
    handler: logging.Handler = logging.NullHandler()
    if path:
        try:
            handler = logging.FileHandler(os.path.expanduser(path))
        except OSError as error:
            raise HearthError(f"Cannot write to sdk_log_path {path} ({error.strerror}). Choose another.") from None
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
    for name in ("openstack", "keystoneauth"):
        logger = logging.getLogger(name)
        # Without any handler, Python prints the libraries' warnings.
        if path or not logger.handlers:
            logger.addHandler(handler)
        if path:
            logger.setLevel(logging.DEBUG if level == "DEBUG" else logging.INFO)


def _configuration(options: Mapping[str, Any]) -> CloudRegion:
    import yaml
    from keystoneauth1.exceptions import ClientException, MissingRequiredOptions
    from openstack.config import OpenStackConfig
    from openstack.exceptions import SDKException

    given = {name: options[option] for option, name in _SDK_NAMES.items() if options.get(option) not in (None, "", {})}
    cloud = options.get("cloud") or None
    stands_alone = isinstance(cloud, Mapping) and "cloud" not in cloud
    if isinstance(cloud, Mapping):
        given = {**given, **cloud}
        cloud = given.pop("cloud", None)
    # The SDK says this of its own defaults.
    warnings.filterwarnings("ignore", "Support for InfluxDB")
    try:
        loader = OpenStackConfig(load_yaml_config=not stands_alone, load_envvars=not stands_alone, app_name="hearth")
        if not stands_alone and (cloud or "auth" not in given):
            _parse_skipped_files(loader)
        _check_choice(loader, cloud, has_auth=stands_alone or "auth" in given)
        return loader.get_one(cloud=cloud, **given)
    except MissingRequiredOptions as error:
        missing = ", ".join(option.dest for option in error.options)
        raise HearthError(f"The cloud's credentials lack {missing}. {_HOW_TO_CHOOSE}") from None
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold the password.
        mark = getattr(error, "problem_mark", None)
        where = f"{mark.name}, line {mark.line + 1}," if mark else "clouds.yaml"
        raise HearthError(f"{where} is not valid YAML. Correct it.") from None
    except (SDKException, ClientException, OSError, TypeError, ValueError, KeyError, AttributeError) as error:
        raise HearthError(
            f"The cloud's configuration cannot be used: {str(error).rstrip('.')}. "
            "Check the connection options, clouds.yaml and the OS_* variables."
        ) from None


def _parse_skipped_files(loader: OpenStackConfig) -> None:
    """The SDK passes over a file that it cannot parse, and takes the next, which may be for another cloud."""
    import yaml
    from openstack.config.loader import CONFIG_FILES

    for path in (os.environ.get("OS_CLIENT_CONFIG_FILE", ""), *CONFIG_FILES):
        if path == loader.config_filename:
            return
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                yaml.safe_load(file)


def _check_choice(loader: OpenStackConfig, cloud: object, *, has_auth: bool) -> None:
    names = sorted(name for name in loader.get_cloud_names() if name != "defaults")
    chosen = cloud or loader.default_cloud
    if chosen and chosen not in loader.get_cloud_names():
        known = (
            f"It has: {', '.join(names)}." if names else "Put one in ~/.config/openstack, or set OS_CLIENT_CONFIG_FILE."
        )
        source = loader.config_filename or "any clouds.yaml"
        raise HearthError(f"The cloud '{chosen}' was not found in {source}.{did_you_mean(chosen, names)} {known}")
    if has_auth:
        return
    if not names:
        raise HearthError(f"No cloud is configured. {_HOW_TO_CHOOSE}")
    if not chosen:
        raise HearthError(
            f"{loader.config_filename} has several clouds: {', '.join(names)}. "
            "Choose one with the option cloud or OS_CLOUD."
        )


def _login(config: CloudRegion, concurrency: int) -> Login:
    from keystoneauth1.identity.base import BaseIdentityPlugin

    plugin, auth_type = config.get_auth(), str(config.config.get("auth_type"))
    if not isinstance(plugin, BaseIdentityPlugin):
        raise HearthError(
            f"auth_type {auth_type} does not log in to Keystone, so it names no project. "
            "Use a password, a token or an application credential."
        )
    for option in ("ca_cert", "client_cert", "client_key"):
        path = config.config.get(_SDK_NAMES[option])
        if path and not os.path.exists(os.path.expanduser(path)):
            raise HearthError(f"The file {path}, given as {option}, does not exist. Correct the path.")
    session = config.get_session()
    _tune(session, concurrency)
    return Login(session, plugin, token_only=auth_type in ("token", "v2token", "v3token"))


def _tune(session: Session, concurrency: int) -> None:
    from keystoneauth1.session import TCPKeepAliveAdapter

    # All services may stand behind one host, and so share one pool.
    size = len(APIS) * (concurrency + DEFAULT_CONCURRENCY)
    for scheme in ("http://", "https://"):
        adapter = session.session.adapters[scheme]
        if isinstance(adapter, TCPKeepAliveAdapter):
            adapter.init_poolmanager(2 * len(APIS), size)
    timeout = session.timeout or DEFAULT_TIMEOUT
    # keystoneauth hands this to requests, which takes a pair.
    session.timeout = (min(CONNECT_TIMEOUT, timeout), timeout)  # type: ignore[assignment]


def _first_access(login: Login, pace: Pace, control: Control) -> AccessInfo:
    pauses, attempts = backoff(pace), 0
    while True:
        try:
            return login.access()
        except Unavailable as error:
            attempts += 1
            if attempts >= (LOGIN_ATTEMPTS if error.status else UNREACHABLE_ATTEMPTS):
                raise
        control.sleep(next(pauses))
