## template: jinja
#cloud-config

write_files:
-   path: /etc/kubernetes/pki/ca.key
    owner: root:root
    permissions: '0600'
    content: |
      not a real key
-   path: /run/kubeadm/kubeadm.yaml
    owner: root:root
    permissions: '0640'
    content: |
      ---
      kind: InitConfiguration
      nodeRegistration:
        name: '{{ ds.meta_data.local_hostname }}'
-   path: /run/cluster-api/placeholder
    owner: root:root
    permissions: '0640'
    content: "Makes the folder for the success marker"
bootcmd:
  - "echo bootcmd $INSTANCE_ID >>/var/ran"
runcmd:
  - "echo runcmd >>/var/ran"
  - "firstlight status --json >/var/status-in-runcmd"
  - "systemctl start kubelet.service"
  - 'kubeadm init --config /run/kubeadm/kubeadm.yaml  && echo success > /run/cluster-api/bootstrap-success.complete'
ntp:
  enabled: true
  servers:
    - 192.0.2.1
users:
  - name: capi
    groups: docker, adm
    sudo: ALL=(ALL) NOPASSWD:ALL
    ssh_authorized_keys:
      - @OWNER_KEY@
mounts:
  - - LABEL=etcd_disk
    - /var/lib/etcddisk
    - ext4
    - ro,nofail
