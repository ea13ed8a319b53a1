---
# A stack's whole life. `make demo` runs it on the sandbox. On your own cloud:
#   ansible-playbook examples/tour.yml --diff -e 'image=IMAGE flavor=FLAVOR public_network=NETWORK'
- name: Take a tour
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Deploy two web servers
      hearth.openstack.stack:
        name: tour
        template: web/web.yaml
        parameters:
          image: "{{ image | default('cirros') }}"
          flavor: "{{ flavor | default('m1.tiny') }}"
          public_network: "{{ public_network | default('public') }}"
      diff: false

    - name: Preview a new release
      hearth.openstack.stack_diff:
        name: tour
        parameters: {release: "2.0"}
      register: preview

    - name: Roll it out, and nothing but that plan
      hearth.openstack.stack:
        name: tour
        parameters: {release: "2.0"}
        plan_digest: "{{ preview.plan_digest }}"
      diff: false

    - name: Add a third server
      hearth.openstack.stack_scale:
        name: tour
        group: web
        count: 3
      register: before

    - name: Try a bad release on one server first
      block:
        - name: Roll it out, with a check after each batch
          ansible.builtin.include_role:
            name: hearth.openstack.deploy
          vars:
            hearth_name: tour
            hearth_parameters: {release: "3.0"}
            hearth_serial: [1, 100%]
            hearth_after_batch: canary.yml

      rescue:
        - name: Read the stack
          hearth.openstack.stack_info:
            name: tour
          register: info

    - name: See that the canary cost nothing
      ansible.builtin.assert:
        that:
          - info.stacks[0].status == 'ROLLBACK_COMPLETE'
          - info.stacks[0].servers | map(attribute='id') | list == before.servers | map(attribute='id') | list
        success_msg: The canary failed, as it was meant to. The same three servers run release 2.0.

    - name: Replace the first, and stop before the commit
      hearth.openstack.server_replace:
        name: tour
        server: web/0/server
        finalize: false
      register: after

    - name: See that the new server has the old one's addresses
      vars:
        old: "{{ before.servers | selectattr('address', '==', 'web/0/server') | first }}"
        new: "{{ after.servers | selectattr('address', '==', 'web/0/server') | first }}"
      ansible.builtin.assert:
        that:
          - new.id != old.id
          - after.outputs.addresses == before.outputs.addresses
        success_msg: "Server {{ new.id }} took {{ after.outputs.addresses[0] }} over from {{ old.id }}."

    - name: Think better of it, and bring the old server back
      hearth.openstack.stack_rollback:
        name: tour

    - name: Destroy the stack
      hearth.openstack.stack:
        name: tour
        state: absent
      diff: false
