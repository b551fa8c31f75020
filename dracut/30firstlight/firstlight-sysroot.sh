#!/bin/sh
# Runs the early stage on the real root, if that is whole as the initramfs sees it.
# Needs a mount namespace of its own.
set -eu

root=/sysroot
# The partition types that systemd mounts by itself on /home, /srv and /var.
discoverable='933ac7e1-2eb4-4f13-b844-0e14e2aef915|3b8f8425-20e0-4f3b-907f-1a25a76f98e8|4d21b016-b534-45c2-a9fb-5c16e091fd2d'

leave() {
    echo "provisioning is left to the real root's units: $1"
    exit 0
}

# A later mount would hide the state, a home or a user's file, which would count as written.
leave_if_mounts_follow() {
    if [ -f "$root/etc/fstab" ]; then
        while read -r source target _ options _ || [ -n "$source" ]; do
            case $source in '#'*) continue ;; esac
            case $target in
            /) case ,$options, in *,ro,*) leave "the root is meant to stay read-only" ;; esac ;;
            /usr | /boot | /boot/* | /efi | /tmp | /proc | /sys | /sys/* | /dev/* | /media/*) ;;
            /*) leave "$target is mounted later" ;;
            esac
        done <"$root/etc/fstab"
    fi
    for unit in "$root"/etc/systemd/system/*.mount "$root"/usr/lib/systemd/system/var.mount \
        "$root"/usr/lib/systemd/system/home.mount; do
        # A link masks or enables one of systemd's own.
        if [ -f "$unit" ] && [ ! -L "$unit" ]; then
            leave "${unit##*/} starts later"
        fi
    done
    if grep -qsE "^E:ID_PART_ENTRY_TYPE=($discoverable)" /run/udev/data/b*; then
        leave "a partition for /home, /srv or /var may be mounted later"
    fi
}

uses_selinux() {
    grep -qsE '^SELINUX="?(enforcing|permissive)' "$root/etc/selinux/config"
}

# With no policy loaded, nothing inherits a label: neither the state nor what useradd leaves behind.
label_by_products() {
    policy=$(sed -n 's/^SELINUXTYPE="\?\([[:alnum:]_-]*\).*/\1/p' "$root/etc/selinux/config")
    setfiles -F -i -r "$root" "$root/etc/selinux/${policy:-targeted}/contexts/files/file_contexts" \
        "$root/var/lib/firstlight" "$root/var/spool/mail" "$root/etc/.pwd.lock" "$root"/etc/*-
}

if [ -e /run/ostree-booted ] || grep -qE '(^| )(ostree=|systemd\.volatile|systemd\.mount-extra=)' /proc/cmdline; then
    leave "the root is put together later"
fi
if [ ! -f "$root/etc/passwd" ] || [ ! -d "$root/var/lib" ]; then
    leave "/etc or /var is filled later"
fi
leave_if_mounts_follow
if uses_selinux && ! command -v setfiles >/dev/null; then
    leave "the initramfs has no setfiles"
fi

# This /run becomes the real root's, with the status and any file that user-data puts there.
mount --bind /run "$root/run"

if findmnt --mountpoint "$root" --options ro >/dev/null; then
    trap 'mount -o remount,ro "$root"' EXIT
    trap 'exit 1' TERM
    mount -o remount,rw "$root" || leave "the root cannot be written"
fi

status=0
# A source that is slow to appear gets its full time from the real root's units.
firstlight apply --stage early --root "$root" --timeout 10s || status=$?
if uses_selinux; then
    label_by_products
fi
exit "$status"
