//! `__dmi.NAME__` and `__mac__` in the address of a seed.

use crate::base::text::in_url;
use crate::system::Machine;

/// dmidecode's names, and the kernel's.
const DMI: [(&str, &str); 17] = [
    ("system-uuid", "product_uuid"),
    ("system-serial-number", "product_serial"),
    ("system-product-name", "product_name"),
    ("system-version", "product_version"),
    ("system-manufacturer", "sys_vendor"),
    ("baseboard-asset-tag", "board_asset_tag"),
    ("baseboard-serial-number", "board_serial"),
    ("baseboard-product-name", "board_name"),
    ("baseboard-version", "board_version"),
    ("baseboard-manufacturer", "board_vendor"),
    ("chassis-asset-tag", "chassis_asset_tag"),
    ("chassis-serial-number", "chassis_serial"),
    ("chassis-version", "chassis_version"),
    ("chassis-manufacturer", "chassis_vendor"),
    ("bios-vendor", "bios_vendor"),
    ("bios-version", "bios_version"),
    ("bios-release-date", "bios_date"),
];

/// An unknown name stays as it is written, and a value that the machine lacks is empty.
pub fn expand(address: &str, machine: &Machine) -> String {
    let mut address = address.to_owned();
    let mut replace = |placeholder: &str, value: &dyn Fn() -> Option<String>| {
        if address.contains(placeholder) {
            let value = value().unwrap_or_default();
            let value = if address.contains("://") { in_url(&value) } else { value.replace('/', "_") };
            address = address.replace(placeholder, &value);
        }
    };
    replace("__mac__", &|| machine.boot_mac().map(|mac| mac.to_string()));
    for (name, file) in DMI {
        replace(&format!("__dmi.{name}__"), &|| machine.dmi(file));
    }
    address
}
