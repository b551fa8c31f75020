//! The network that IMDS describes, as networkd gets it.

use serde_json::json;

use crate::fabric::{MAC, interface};
use crate::vm::{Vm, on_azure};

const SECOND_MAC: &str = "02:00:00:aa:00:06";

/// The one `.network` file that matches this MAC.
#[track_caller]
fn file_for(vm: &Vm, mac: &str) -> String {
    let mut files = vm.texts("etc/systemd/network");
    files.retain(|path, text| path.ends_with(".network") && text.contains(mac));
    assert_eq!(files.len(), 1, "{files:#?}");
    files.into_values().collect()
}

#[test]
fn dual_stack_has_the_same_metric_for_both_families() {
    on_azure(|vm| {
        vm.fabric.cloud().instance["network"]["interface"] =
            json!([interface(MAC, &["192.0.2.15"], &["2001:db8::15"])]);
        vm.apply().clean();
        let file = file_for(vm, MAC);
        assert!(file.contains("DHCP=yes") && !file.contains("\nAddress="), "{file}");
        assert_eq!(file.matches("RouteMetric=100\n").count(), 2, "{file}");
    });
}

#[test]
fn further_nics_and_addresses_are_configured_but_not_the_accelerated_twin() {
    on_azure(|vm| {
        vm.driven_nic("eth1", SECOND_MAC, "hv_netvsc").driven_nic("enP1s1", MAC, "mlx5_core");
        vm.fabric.cloud().instance["network"]["interface"] = json!([
            interface(MAC, &["10.0.0.4", "10.0.0.5"], &["2001:db8::4", "2001:db8::5"]),
            interface(SECOND_MAC, &["10.0.1.4"], &[]),
        ]);
        vm.apply().clean();
        let (first, second) = (file_for(vm, MAC), file_for(vm, SECOND_MAC));
        for line in ["Driver=hv_netvsc", "Address=10.0.0.5/24", "Address=2001:db8::5/128", "RouteMetric=100"]
        {
            assert!(first.contains(line), "no {line} in:\n{first}");
        }
        assert!(!first.contains("10.0.0.4") && !first.contains("2001:db8::4"), "{first}");
        for line in ["DHCP=ipv4", "RouteMetric=200", "UseDNS=no"] {
            assert!(second.contains(line), "no {line} in:\n{second}");
        }
        assert!(vm.texts("etc/systemd/network").values().all(|text| !text.contains("enP1s1")));
    });
}

#[test]
fn the_primary_nic_is_the_one_with_a_route_to_the_wireserver() {
    on_azure(|vm| {
        route(
            vm.driven_nic("eth1", SECOND_MAC, "hv_netvsc"),
            &[("eth1", [0; 4]), ("eth0", [168, 63, 129, 16])],
        );
        vm.fabric.cloud().instance["network"]["interface"] =
            json!([interface(SECOND_MAC, &["10.0.1.4"], &[]), interface(MAC, &["10.0.0.4"], &[])]);
        vm.apply().clean();
        assert!(file_for(vm, MAC).contains("RouteMetric=100"));
        assert!(file_for(vm, SECOND_MAC).contains("RouteMetric=200"));
    });
}

#[test]
fn an_empty_list_of_nics_leaves_a_working_network() {
    on_azure(|vm| {
        vm.apply().clean();
        let before = vm.texts("etc/systemd/network");
        vm.fabric.cloud().instance["network"]["interface"] = json!([]);
        vm.reboot();
        vm.apply().exits(0);
        assert_eq!(vm.texts("etc/systemd/network"), before);
    });
}

#[test]
fn the_image_can_refuse_secondary_addresses_or_all_network_data() {
    for (key, is_from_imds) in
        [("apply_network_config_for_secondary_ips", true), ("apply_network_config", false)]
    {
        on_azure(|vm| {
            vm.fabric.cloud().instance["network"]["interface"] =
                json!([interface(MAC, &["10.0.0.4", "10.0.0.5"], &[])]);
            vm.put("etc/cloud/cloud.cfg.d/90.cfg", format!("datasource: {{Azure: {{{key}: false}}}}"));
            vm.apply().clean();
            let files = vm.network_text();
            assert!(files.contains("DHCP=ipv4") && !files.contains("10.0.0.5"), "{files}");
            assert_eq!(files.contains("RouteMetric=100"), is_from_imds, "{files}");
        });
    }
}

fn route(vm: &Vm, routes: &[(&str, [u8; 4])]) {
    let line = |(nic, to): &(&str, [u8; 4])| format!("{nic}\t{:08X}\n", u32::from_ne_bytes(*to));
    vm.fact(
        "proc/net/route",
        "Iface\tDestination\n".to_owned() + &routes.iter().map(line).collect::<String>(),
    );
}

#[test]
fn the_route_to_imds_marks_the_primary_nic_even_if_the_list_lacks_it() {
    for is_listed in [true, false] {
        on_azure(|vm| {
            vm.driven_nic("eth1", SECOND_MAC, "hv_netvsc");
            route(vm, &[("eth1", [168, 63, 129, 16]), ("eth0", [169, 254, 169, 254])]);
            let mut list = vec![interface(SECOND_MAC, &["10.0.1.4"], &[])];
            list.extend(is_listed.then(|| interface(MAC, &["10.0.0.4"], &[])));
            vm.fabric.cloud().instance["network"]["interface"] = list.into();
            vm.apply().clean();
            let primary = file_for(vm, MAC);
            assert!(primary.contains("DHCP=ipv4") && primary.contains("RouteMetric=100"), "{primary}");
            assert!(file_for(vm, SECOND_MAC).contains("RouteMetric=200"));
        });
    }
}

#[test]
fn a_nic_with_no_address_is_left_out_unless_it_is_the_only_one() {
    let bare = |mac: &str| json!({"macAddress": mac.replace(':', ""), "ipv4": {"ipAddress": []}});
    for list in [json!([bare(SECOND_MAC), interface(MAC, &["10.0.0.4"], &[])]), json!([bare(MAC)])] {
        on_azure(|vm| {
            vm.driven_nic("eth1", SECOND_MAC, "hv_netvsc");
            vm.fabric.cloud().instance["network"]["interface"] = list.clone();
            vm.apply().clean();
            assert!(file_for(vm, MAC).contains("RouteMetric=100"));
            assert!(!vm.network_text().contains(SECOND_MAC));
        });
    }
}
