## template: jinja
#cloud-config
# As Proxmox writes it.
hostname: node-1
fqdn: node-1.example.org
user: ops
password: $6$ops$uD0ZBbKbH1
ssh_authorized_keys:
  - @OWNER_KEY@
chpasswd:
  expire: False

groups:
  - builders: [root, capi]
users:
  - default
  # As Cluster API writes it.
  - name: capi
    passwd: $6$capi$Jq1mW7cXe2
    gecos: Cluster API
    groups: docker, adm
    homedir: /srv/capi
    inactive: true
    lock_passwd: false
    shell: /bin/bash
    sudo: ALL=(ALL) NOPASSWD:ALL
    ssh_authorized_keys:
      - @OWNER_KEY@
  # As OpenCHAMI writes it.
  - name: root
    ssh_authorized_keys: {{ ds.meta_data.instance_data.v1.public_keys }}
  - name: backup-job
    uid: 2500
    primary_group: users
    hashed_passwd: $6$backup$Tz5nR8aLk3
    sudo: ["ALL=(root) /usr/bin/tar", "ALL=(root) NOPASSWD: /usr/bin/du"]
  - name: exporter
    system: true

write_files:
  - path: /run/kubeadm/kubeadm.yaml
    owner: root:root
    permissions: '0640'
    content: |
      name: '{{ ds.meta_data.local_hostname }}'
      id: {{ v1.instance_id }}
  - {path: /opt/seed/deep/plain, content: no line break}
  - {path: /opt/seed/empty, owner: root}
  - {path: /opt/seed/base64, encoding: base64, content: aGVsbG8K, permissions: 0755}
  - {path: /opt/seed/packed, encoding: gzip+base64, content: H4sIAAAAAAAAA8tIzcnJ5wIAIDA6NgYAAAA=}
  - {path: /opt/seed/twice, content: "first\n", permissions: '0600'}
  - {path: /opt/seed/twice, content: "second\n", append: true}
  - {path: /opt/seed/deferred, owner: "capi:docker", permissions: '0440', defer: true, content: late}
  - {path: /opt/seed/bare-mode, permissions: 644}
  - {path: /opt/seed/source, content: from the source}
  - {path: /opt/seed/fetched, source: {uri: 'file:///opt/seed/source'}, content: same}

apt:
  preserve_sources_list: false
  sources_list: 'deb [trusted=yes] file:/srv/$RELEASE ./'
  proxy: http://proxy.example:3128
  conf: 'APT::Install-Recommends "false";'
  debconf_selections: {one: greeting greeting/word string hello}
  sources:
    site: {source: '# deb [signed-by=$KEY_FILE] http://site.example $RELEASE main', key: @SIGNING_KEY@}
    trusted.list: {key: @SIGNING_KEY@}
apt_pipelining: 3
locale: C.UTF-8
keyboard: {layout: de, variant: nodeadkeys}
rsyslog:
  configs: ['local7.* /var/log/seven', {filename: 30-more.conf, content: 'local6.* /var/log/six'}]
  remotes: {central: 'auth.* @@192.0.2.1:514'}
random_seed: {file: /opt/seed/random, data: c2VlZA==, encoding: b64}
output: {all: '>> /var/log/seed-output'}
bootcmd: ['echo "route: $(ip -4 route | cut -d" " -f1)" >/var/seen-by-bootcmd']
runcmd: [echo printed by runcmd]
