"""The guests themselves."""

from tests.support.hot import hot, server
from tests.support.project import until


def test_guest_runs_its_user_data_once_and_has_no_way_out(guests, stack, project):
    stack.deploy(hot(web=server("web", user_data="#!/bin/sh\necho hello >>/said\n"))).succeeded()
    guests.booted("web")
    assert "DataSourceConfigDrive" in guests.read("web", "/var/lib/cloud/instance/datasource")
    assert "169.254" not in guests.read("web", "/var/log/cloud-init.log")
    routes = guests.run("web", "ip route")
    assert "default" not in routes and "169.254" not in routes
    guests.run("web", "touch /run/first-boot")
    project.cloud.compute.reboot_server(project.servers()["web"]["id"], "HARD")
    until(lambda: guests.read("web", "/run/first-boot") is None)
    guests.booted("web")
    assert guests.read("web", "/said") == "hello\n"
