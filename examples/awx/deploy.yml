---
- name: Deploy the approved plan
  ansible.builtin.import_playbook: hearth.openstack.deploy
  vars:
    # The plan job's artifact overrides this. Launched outside the workflow, the job is refused.
    hearth_plan_digest: ""
