---
# The tour's hearth_after_batch. The sandbox boots no guest, so this only plays a check that finds a bad release.
- name: Check the batch
  ansible.builtin.fail:
    msg: "{{ hearth_batch_hosts | join(', ') }} does not serve release 3.0"
