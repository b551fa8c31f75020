#cloud-config
disable_root: false
ssh_pwauth: true
ssh_genkeytypes: [ed25519]
# The user's list replaces this one.
write_files:
  - {path: /opt/seed/vendor}
