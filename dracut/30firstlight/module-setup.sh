#!/bin/bash
# shellcheck disable=SC2154 # dracut sets these variables

check() {
    require_binaries firstlight || return 1
    # Only when asked for: dracut --add firstlight
    return 255
}

depends() {
    echo systemd dracut-systemd
}

installkernel() {
    # A seed may arrive on hardware that the building machine lacks.
    hostonly='' instmods sr_mod sd_mod ata_piix ahci virtio_pci virtio_blk virtio_scsi hv_storvsc vmw_pvscsi \
        isofs udf vfat nls_cp437 nls_ascii nls_iso8859-1 nls_utf8 ext4 \
        vmw_vsock_vmci_transport virtio_net vmxnet3 hv_netvsc e1000 e1000e
    if [[ $hostonly ]]; then
        instmods '=drivers/net'
    fi
}

install() {
    inst_binary "$(find_binary firstlight)" /usr/bin/firstlight
    inst_script "$moddir/firstlight-sysroot.sh" /usr/libexec/firstlight-sysroot
    inst_multiple findmnt grep modprobe mount udevadm
    inst_multiple -o useradd groupadd usermod chpasswd chage ssh-keygen setfiles
    # The network arguments are needed before the root's own configuration can be read.
    inst_multiple -o '/usr/lib/firstlight/config.d/*' '/etc/firstlight/config.d/*'
    # NICs must get the names that the real root gives them.
    inst_rules 75-net-description.rules 80-net-setup-link.rules
    inst_multiple -o "$systemdutildir/network/*.link" '/etc/systemd/network/*.link'

    inst_simple "$moddir/network-generator.conf" \
        "$systemdsystemunitdir/systemd-network-generator.service.d/50-firstlight.conf"
    local unit
    for unit in firstlight-network-kargs.service firstlight-sysroot.service; do
        inst_simple "$moddir/$unit" "$systemdsystemunitdir/$unit"
        # Wanted, not required: a failure must not lead to the emergency shell.
        $SYSTEMCTL -q --root "$initdir" add-wants initrd.target "$unit"
    done
}
