---
namespace: hearth
name: openstack
version: 1.2.0
readme: README.md
authors:
  - The hearth.openstack contributors
description: Run OpenStack Heat templates straight against Nova, Neutron and Cinder, with no Heat service
license:
  - GPL-3.0-or-later
tags:
  - cloud
  - openstack
  - heat
  - orchestration
dependencies: {}
repository: ""
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*.log"
  - CONTRIBUTING.md
  - Makefile
  - dist
  - extensions/molecule
  - pyproject.toml
  - requirements-dev.txt
  - requirements-oldest.txt
  - tests
  - tools
  - venv
