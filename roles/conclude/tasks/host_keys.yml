---
# Applies hearth_host_keys to hearth_servers. It must follow each add_host of them.
- name: Read the host keys from the consoles
  hearth.openstack.stack_host_keys:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_host_keys: "{{ lookup('hearth.openstack.options', 'common') }}"
  register: hearth_console
  changed_when: false
  when: lookup('hearth.openstack.host_keys', hearth_servers).way == 'console'

- name: Apply hearth_host_keys
  vars:
    hearth_ssh: "{{ lookup('hearth.openstack.host_keys', hearth_servers, console_keys=hearth_console.host_keys | default({})) }}"
  block:
    # Facts, because the variables of a play or of host_vars would win over those of add_host.
    - name: Tell SSH how to know each server
      ansible.builtin.set_fact:
        ansible_ssh_extra_args: "{{ hearth_host.variables.ansible_ssh_extra_args }}"
        ansible_sftp_extra_args: "{{ hearth_host.variables.ansible_sftp_extra_args }}"
        ansible_scp_extra_args: "{{ hearth_host.variables.ansible_scp_extra_args }}"
      delegate_to: "{{ hearth_host.name }}"
      delegate_facts: true
      loop: "{{ hearth_ssh.hosts }}"
      loop_control:
        loop_var: hearth_host
        label: "{{ hearth_host.name }}"
      register: hearth_told

    - name: Refuse to go on without those options
      ansible.builtin.fail:
        msg: >-
          hearth_host_keys has no effect while ansible_ssh_extra_args, ansible_sftp_extra_args or ansible_scp_extra_args
          is an extra variable. Put those arguments in ansible_ssh_common_args
      when:
        - hearth_told is not skipped
        - hearth_ssh.hosts | length > 0
