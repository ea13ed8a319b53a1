---
prerun: false
driver:
  name: default
platforms:
  - name: sandbox
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.cache
    OS_CLIENT_CONFIG_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/clouds.yaml
    OS_CLOUD: sandbox
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence:
    - create
    - prepare
    - check
    - converge
    - idempotence
    - verify
    - destroy
