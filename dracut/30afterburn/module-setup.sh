#!/bin/bash
# shellcheck disable=SC2154 # dracut sets these variables

check() {
    require_binaries afterburn || return 1
    # Only for a module that depends on it, or with: dracut --add afterburn
    return 255
}

depends() {
    echo systemd
}

install() {
    inst_binary "$(find_binary firstlight)" /usr/bin/firstlight
    ln -sf firstlight "$initdir/usr/bin/afterburn"
    inst_multiple -o setfiles
    local unit
    for unit in afterburn-hostname.service afterburn-ignition-fragment.service afterburn-network-kargs.service; do
        inst_simple "$moddir/$unit" "$systemdsystemunitdir/$unit"
        # Ignition reaches it on a first boot. Wanted, not required: a failure must not lead to the emergency shell.
        mkdir -p "$initdir$systemdsystemunitdir/ignition-complete.target.wants"
        ln -sf "../$unit" "$initdir$systemdsystemunitdir/ignition-complete.target.wants/$unit"
    done
}
