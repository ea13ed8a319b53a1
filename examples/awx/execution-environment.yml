---
# From the root of the checkout:
#   ansible-galaxy collection build --output-path dist
#   ansible-builder build -f examples/awx/execution-environment.yml -t hearth
version: 3

images:
  base_image:
    name: fedora:43

additional_build_files:
  - src: ../../dist/hearth-openstack-1.2.0.tar.gz
    dest: collections

additional_build_steps:
  prepend_galaxy:
    - COPY _build/collections /collections

dependencies:
  python_interpreter:
    package_system: python3
    python_path: /usr/bin/python3
  ansible_core:
    package_pip: ansible-core
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: /collections/hearth-openstack-1.2.0.tar.gz
        type: file
  # The collection brings its own requirements. This one serves only a PostgreSQL state store.
  python:
    - psycopg[binary]
  system:
    - openssh-clients
