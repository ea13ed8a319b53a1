"""A client polls through a real HAProxy while every web server is replaced. `-rP` shows the counts."""

import contextlib
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.ansible.plays import EXAMPLES, role
from tests.support.hot import group, hot, param, ref, resource, server
from tests.support.project import until

pytestmark = pytest.mark.timeout(1800)
NAMES = ["web0", "web1", "web2"]
# A script of `per-boot` also runs when a rollback starts an old server again.
WEB = """#cloud-config
write_files:
  - path: /var/lib/cloud/scripts/per-boot/web
    permissions: "0755"
    content: |
      #!/bin/sh
      setsid python3 /web.py >/dev/null 2>&1 &
  - path: /web.py
    content: |
      import http.server, socket, socketserver, time
      class Page(http.server.BaseHTTPRequestHandler):
          def do_GET(self):
              time.sleep(0.2)
              page = f"RELEASE {socket.gethostname()}".encode()
              self.send_response(500 if page.startswith(b"broken") else 200)
              self.send_header("Content-Length", str(len(page)))
              self.end_headers()
              self.wfile.write(page)
      socketserver.ThreadingTCPServer(("", 80), Page).serve_forever()
"""
HAPROXY = """
global
  stats socket /run/haproxy/admin.sock level admin
defaults
  mode http
  timeout connect 5s
  timeout client 50s
  timeout server 50s
frontend shop
  bind :80
  default_backend web
backend web
  balance roundrobin
  option httpchk GET /
"""
DRAIN = {
    "before_batch": EXAMPLES / "haproxy/drain.yml",
    "after_batch": EXAMPLES / "haproxy/restore.yml",
    "after_rollback": EXAMPLES / "haproxy/restore.yml",
}


@pytest.fixture
def url(guests, stack, project):
    user_data = {"str_replace": {"template": WEB, "params": {"RELEASE": param("release")}}}
    template = hot(
        parameters={"release": {"type": "string", "default": "one"}},
        key=resource("Nova::KeyPair", name="key", public_key=guests.public_key),
        balancer=server("balancer", key_name=ref("key")),
        web=group(len(NAMES), server("web%index%", user_data=user_data)),
    )
    stack.deploy(template).succeeded()
    guests.booted("balancer", *NAMES)
    addresses = {name: project.interfaces(name)[0][2][0] for name in ("balancer", *NAMES)}
    for name in NAMES:
        guests.run("balancer", f"curl -sf --retry 30 --retry-all-errors --retry-delay 1 http://{addresses[name]}/")
    config = HAPROXY + "".join(f"  server {name} {addresses[name]}:80 check\n" for name in NAMES)
    guests.run("balancer", f"mkdir /run/haproxy; echo '{config}' >/haproxy.cfg; haproxy -D -f /haproxy.cfg")
    return f"http://{addresses['balancer']}/"


@contextlib.contextmanager
def polled(guests, url):
    answers = Counter()
    command = [*guests.on_network, sys.executable, Path(__file__).with_name("client.py"), url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        yield answers
        answers.update(json.loads(client.communicate()[0]))
    print(f"{answers['failed']} of {answers.total()} requests failed: {dict(answers)}")


def roll(playbook, guests, release, **tasks):
    extra = json.dumps(guests.ansible_variables | ({"web_retries": 10} if release == "broken" else {}))
    return role(playbook, "deploy", "-e", extra, parameter_release=release, serial="1", host_keys="console", **tasks)


def await_all(guests, release):
    def pages():
        return set(guests.run("balancer", "for n in 1 2 3 4 5 6; do curl -s localhost; echo; done").splitlines())

    until(lambda: pages() >= {f"{release} {name}" for name in NAMES})


def test_no_request_fails_with_the_drain(url, guests, playbook, project):
    before = set(project.inventory()["servers"])
    with polled(guests, url) as answers:
        roll(playbook, guests, "two", **DRAIN).succeeded()
        await_all(guests, "two")
    assert set(answers) == {f"{release} {name}" for release in ("one", "two") for name in NAMES}
    assert before & set(project.inventory()["servers"]) == {project.servers()["balancer"]["id"]}


def test_requests_fail_without_the_drain(url, guests, playbook):
    """It has the same check after each batch, so the drain is the only difference."""
    with polled(guests, url) as answers:
        roll(playbook, guests, "two", after_batch=DRAIN["after_batch"]).succeeded()
        await_all(guests, "two")
    assert answers["failed"] > 0


def test_failed_canary_costs_no_request(url, guests, playbook, project):
    before = project.picture()
    with polled(guests, url) as answers:
        roll(playbook, guests, "broken", **DRAIN).failed("rolled back")
        await_all(guests, "one")
    assert set(answers) == {f"one {name}" for name in NAMES} and project.picture() == before
