# Installs or upgrades every host in the group `doors`, each named as in `kioskd fleet add-door`.
#   ansible-playbook -i INVENTORY deploy/ansible.yml -e fleet=$HOME/fleet -e wheel=$PWD/dist/WHEEL
- name: Install kioskd
  hosts: doors
  become: true
  serial: [1, "25%"] # One door first, so that a bad release stops there.
  max_fail_percentage: 0
  vars:
    staging: /root/kioskd-install
  tasks:
    - name: Copy the installer, the release and this door's bundle
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ staging }}/"
        mode: "0700"
      loop:
        - "{{ playbook_dir }}"
        - "{{ wheel }}"
        - "{{ fleet }}/doors/{{ inventory_hostname }}.tar.gz"

    - name: Run the installer
      ansible.builtin.command:
        argv: [deploy/install.sh, "{{ inventory_hostname }}.tar.gz", "{{ wheel | basename }}"]
        chdir: "{{ staging }}"
      register: installer
      changed_when: "'Nothing to change.' not in installer.stdout"
