---
- name: Write both files, or neither
  delegate_to: localhost
  vars:
    hearth_paths: "{{ lookup('hearth.openstack.options', 'dest') }}"
    hearth_files:
      - {path: "{{ hearth_paths.template }}", text: "{{ hearth_result.template }}"}
      # A container's name may look like Jinja.
      - path: "{{ hearth_paths['import'] }}"
        text: |
          ---
          hearth_import:{{ ' !unsafe' if '{' in hearth_result['import'].values() | join else '' }}
            {{ hearth_result['import'] | to_nice_yaml | trim | indent(2) }}
  block:
    - name: Look for earlier files
      ansible.builtin.stat:
        path: "{{ hearth_file.path }}"
        checksum_algorithm: sha256
        follow: true
      loop: "{{ hearth_files }}"
      loop_control: &each_file
        loop_var: hearth_file
        label: "{{ hearth_file.path }}"
      register: hearth_earlier

    - name: Refuse to overwrite a file that may have been edited
      ansible.builtin.fail:
        msg: >-
          {{ hearth_found.hearth_file.path | hearth.openstack.printable }} exists with other content, and nothing was written.
          Remove it, or give another hearth_dest.
      loop: "{{ hearth_earlier.results }}"
      loop_control:
        loop_var: hearth_found
        label: "{{ hearth_found.hearth_file.path }}"
      when:
        - hearth_found.stat.exists
        - hearth_found.stat.size > 0
        - hearth_found.stat.checksum | default('') != hearth_found.hearth_file.text | hash('sha256')

    - name: Make the folder  # noqa: risky-file-permissions
      ansible.builtin.file:
        path: "{{ hearth_paths.template | dirname }}"
        state: directory

    - name: Write the files
      ansible.builtin.copy:
        dest: "{{ hearth_file.path }}"
        content: "{{ hearth_file.text }}"
        mode: "0644"
      loop: "{{ hearth_files }}"
      loop_control: *each_file
