---
# Runs the configs that are due: those of one pause, or one that a rollback has left.
- name: Ask which configs are due
  hearth.openstack.stack_deployments:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_deployments: "{{ lookup('hearth.openstack.options', 'common') }}"
  register: hearth_due
  no_log: true
  failed_when: false

- name: Tell what no_log has hidden
  ansible.builtin.fail:
    msg: "{{ hearth_due.msg }}"
  when: hearth_due.work is not defined

- name: Run the configs
  when: hearth_due.work | length > 0
  vars:
    hearth_servers: "{{ hearth_due | hearth.openstack.hosts }}"
    hearth_names: "{{ dict(hearth_servers | map(attribute='hearth.id') | zip(hearth_servers | map(attribute='name'))) }}"
    hearth_numbers: "{{ range(hearth_due.work | length) | list }}"
    hearth_work: "{{ hearth_due.work[hearth_number] }}"
    hearth_target: "{{ hearth_work.host or hearth_names[hearth_work.server] }}"
    hearth_seconds: "{{ lookup('hearth.openstack.options', 'common').timeout | default(3600) }}"
  block:
    - name: Add the servers as hosts
      ansible.builtin.import_tasks: hosts.yml

    - name: Reach the servers
      # Whatever the play says, which is usually local.
      connection: ssh
      ignore_unreachable: true
      block:
        - name: Wait for the servers
          ansible.builtin.wait_for_connection:
            timeout: "{{ [hearth_seconds | int, 600] | min }}"
          delegate_to: "{{ hearth_target }}"
          loop: "{{ hearth_numbers }}"
          loop_control: &each_server
            loop_var: hearth_number
            label: "{{ hearth_due.work[hearth_number].deployments | join(', ') | hearth.openstack.printable }}"
          # The next tasks refuse such a host at once.
          when: hostvars[hearth_target].ansible_connection | default('ssh') not in ['local', 'ansible.builtin.local']
          register: hearth_reached
          failed_when: false

        # The next task waits for one server after another, so all must be at work before it.
        - name: Start the configs
          hearth.openstack.run_configs:
            configs: "{{ hearth_work.configs }}"
            timeout: 0
          become: true
          delegate_to: "{{ hearth_target }}"
          loop: "{{ hearth_numbers[1:] }}"
          loop_control: *each_server
          when: hearth_reached.results[hearth_number].msg is not defined
          no_log: true
          failed_when: false

        - name: Wait for the configs
          hearth.openstack.run_configs:
            configs: "{{ hearth_work.configs }}"
            timeout: "{{ hearth_seconds }}"
          become: true
          delegate_to: "{{ hearth_target }}"
          loop: "{{ hearth_numbers }}"
          loop_control: *each_server
          when: hearth_reached.results[hearth_number].msg is not defined
          register: hearth_ran
          no_log: true
          failed_when: false

    - name: Store the replies
      hearth.openstack.stack_deployments:
        name: "{{ hearth_name }}"
        replies: "{{ hearth_due.work | hearth.openstack.ssh_replies(hearth_reached.results, hearth_ran.results) }}"
      module_defaults:
        hearth.openstack.stack_deployments: "{{ lookup('hearth.openstack.options', 'common') }}"
