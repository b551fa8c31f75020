# From the compatibility package. To undo it, set the key in a file under /etc/firstlight/config.d.
cloud_init_files: true
