# Firstlight needs no configuration. To change a key, set it in a file of your own, such as
# /etc/firstlight/config.d/50-site.yaml: an upgrade replaces this one.
# The values shown are the defaults, except where a comment says "for example".

# Skip detection, for example:
#provider: nocloud

# Let detection find only some platforms, for example:
#platforms: [openstack, nocloud]

# A NoCloud seed or config drive: a folder, image, device or URL. For example:
#seed: /var/lib/seed

# A bearer token for a seed URL's own origin, and the certificates to trust. For example:
#token_file: /etc/firstlight/token
#ca_file: /etc/firstlight/ca.pem

# OpenCHAMI's server outside its WireGuard tunnel: a host, or the seed's URL there. For example:
#wireguard_server: 172.16.0.254

# What tells one instance from the next: the platform's instance id, or the machine.
#identity: platform

# The label of a NoCloud volume.
#fs_label: cidata

# The default account, where the platform names none. Unset, it is the distribution's. For example:
#user: ops

# That account's sudo rule, or false for none.
#sudo: "ALL=(ALL) NOPASSWD:ALL"

# SSH host keys for a new instance. rsa takes seconds, and [] leaves host keys alone.
#host_key_types: [ed25519, ecdsa]

# false writes no network files.
#manage_network: true

# The network backend. Unset, it is the one that the system has enabled. For example:
#renderer: networkd

# The deadline for all waiting on sources in one run.
#timeout: 120s

# In its place while a seed server throttles a first boot. Setting `timeout` turns this default off.
#throttled_timeout: 10min

# Where `ssh_import_id` finds gh: and lp: keys, and `apt` the keys of PPAs.
#github_url: https://github.com
#launchpad_url: https://launchpad.net

# The cloud-config keys whose warnings are expected, and leave the status as it is. For example:
#accept_warnings: [chef, users.doas]

# Keep up cloud-init's files under /run/cloud-init and /var/lib/cloud. The compatibility package sets it.
#cloud_init_files: false

# Azure's WireServer, when no DHCP lease names it, and its metadata service.
#azure_wireserver: 168.63.129.16
#azure_imds: 169.254.169.254
