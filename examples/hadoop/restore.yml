---
# For hearth_after_batch and hearth_after_rollback.
- name: Put the workers in service
  delegate_to: "{{ hearth_name }}.master"
  become: true
  when: workers | length > 0
  vars:
    workers: "{{ hearth_batch_hosts | reject('==', hearth_name ~ '.master') | map('extract', hostvars, ['hearth', 'name']) | list }}"
  block:
    - name: Exclude them no longer
      ansible.builtin.lineinfile:
        path: "{{ hadoop_conf | default('/etc/hadoop/conf') }}/dfs.exclude"
        line: "{{ item }}"
        state: absent
      loop: "{{ workers }}"

    - name: Tell the name node
      ansible.builtin.command: hdfs dfsadmin -refreshNodes
      changed_when: true

    - name: Wait until they are live
      ansible.builtin.command: hdfs dfsadmin -report -live
      register: report
      until: workers | difference(report.stdout | regex_findall('Hostname. ([^.\\s]+)')) | length == 0
      retries: 60
      delay: 10
      changed_when: false
