"""The cloud that the tests run on: the lab, or a sandbox, whose home folder has the same layout."""

import json
import os
from functools import cached_property
from pathlib import Path

from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.pace import Pace
from keystoneauth1.exceptions import ConnectFailure, EndpointNotFound

QUICK = Pace(first_poll=0.01, slowest_poll=0.05, first_retry=0.005, slowest_retry=0.05, outage=1.5, lost_reply=0.1)
"""The lease keeps its length, so that a busy machine does not end one."""


class Site:
    def __init__(self, sandbox=None, home=None):
        """With no arguments, the lab. `home` alone is that of a sandbox in another process."""
        self.sandbox = sandbox
        self.is_lab = not (sandbox or home)
        self.home = sandbox.home if sandbox else Path(home or os.environ.get("LAB_HOME", "/var/tmp/openstack-lab"))
        self.traits = sandbox.settings.traits if sandbox else ()
        self.pace = Pace() if self.is_lab else QUICK

    def credentials(self, user):
        cloud = json.loads((self.home / "clouds.yaml").read_text())["clouds"]["lab"]
        cloud["auth"] |= {"username": user, "project_name": user}
        return cloud

    def connect(self, user):
        """A connection whose calls are not logged, faulted or hooked."""
        import openstack

        # The lab may close an idle connection just as a call goes out on it.
        options = {"app_name": "lab-observer", "connect_retries": 1, **self.credentials(user)}
        connection = openstack.connect(load_yaml_config=False, load_envvars=False, **options)
        connection.session.session.trust_env = False
        return connection

    def lacks(self, service):
        """Whether this is a lab that never had that type of service, or has stopped it and still lists it."""
        if not (service and self.is_lab):
            return False
        session = self.admin.session
        try:
            session.get(session.auth.get_access(session).service_catalog.url_for(service), raise_exc=False)
        except (EndpointNotFound, ConnectFailure):
            return True
        return False

    @cached_property
    def admin(self):
        return self.connect("admin")

    @cached_property
    def member_role(self):
        return self.admin.identity.get("/roles", params={"name": "member"}).json()["roles"][0]["id"]
