#cloud-config
ssh_import_id: ['gh:owner']
growpart: {mode: off}
output: {all: '| tee -a /var/log/all.log', final: ['>> /var/log/final.log', '> /var/log/errors.log']}
cloud_final_modules:
  - package-update-upgrade-install
  - ansible
  - [scripts-user, always]
  - keys-to-console
  - ssh-authkey-fingerprints
  - power-state-change
random_seed: {file: /var/seed, data: c2VlZA==, encoding: b64, command: [sh, -c, 'cp $RANDOM_SEED_FILE /var/seed-seen']}
bootcmd:
  - busybox wget -q -O- http://192.0.2.1/greeting.txt | tee -a /var/from-bootcmd
write_files:
  - {path: /var/downloaded, source: {uri: 'http://192.0.2.1/greeting.txt'}}
apt:
  sources_list: '# none'
  debconf_selections: {one: greeting greeting/word string hello}
  sources:
    lab: {source: 'deb [signed-by=$KEY_FILE] http://192.0.2.1/ $RELEASE/', keyid: '@FINGERPRINT@', keyserver: 'hkp://192.0.2.1:80'}
packages: [greeting, {snap: [[tool, --classic]]}]
snap: {assertions: [signed], commands: {10: [install, last], 9: snap install first}}
locale: de_DE.UTF-8
keyboard: {layout: de}
rsyslog: {remotes: {lab: '192.0.2.1:5514'}}
wireguard:
  interfaces:
    - name: wg0
      config_path: /etc/wireguard/wg0.conf
      content: |
        [Interface]
        PrivateKey = @WIREGUARD_KEY@
        Address = 10.9.0.2/24
  readinessprobe: [ping -c1 10.9.0.2]
ansible:
  install_method: distro
  package_name: ansible-core
  setup_controller:
    run_ansible: [{playbook_dir: /srv, playbook_name: play.yml, connection: local, inventory: 'localhost,', extra_vars: word=played}]
runcmd:
  - echo out; echo err >&2; echo ran >>/var/ran
power_state: {mode: poweroff, message: "it's done", condition: test -e /var/ran}
