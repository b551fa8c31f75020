//! The guestinfo documents, redaction, and coreos-cloudinit's keys.

use super::*;

#[test]
fn every_encoding_is_read() {
    type Encode = fn(&str) -> Vec<u8>;
    let encodings: [(&[&str], Encode); 4] = [
        (&["", " "], |text| text.into()),
        (&["base64", "b64", "BASE64\n"], |text| base64(text).into()),
        (&["gzip+base64", "gz+b64", "gz+base64", "gzip+b64"], |text| base64(gzip(text)).into()),
        (&["gzip", "gz"], |text| gzip(text)),
    ];
    for (names, encode) in encodings {
        for name in names {
            let vm = Vm::new();
            vm.encoded("metadata", name, encode(&metadata("vm-1", "web1", "192.0.2.10")));
            vm.encoded("userdata", name, encode(USER_DATA));
            vm.encoded("vendordata", name, encode("#cloud-config\n")).provision().clean();
            vm.assert_is("web1", "192.0.2.10");
            assert_eq!(vm.read(STORED_USER_DATA), USER_DATA, "{name}");
            assert!(vm.read("var/lib/firstlight/instance.json").contains("guestinfo.vendordata"));
        }
    }
}

#[test]
fn the_environment_stands_in_for_the_host_on_any_machine() {
    let vm = Vm(Scratch::new());
    let run = |switch: &str| {
        let mut command = vm.command();
        command.arg("apply").env("VMX_GUESTINFO", switch).env("VMX_GUESTINFO_USERDATA", USER_DATA);
        command.env("VMX_GUESTINFO_METADATA_ENCODING", "base64");
        let document = metadata("vm-1", "web1", "192.0.2.10") + "redact: [userdata]";
        Ran::of(command.env("VMX_GUESTINFO_METADATA", base64(document)))
    };
    run("").exits(3);
    run("1").clean().hides(SECRET);
    vm.assert_is("web1", "192.0.2.10");
    assert_eq!(vm.read(STORED_USER_DATA), USER_DATA);
}

#[test]
fn cluster_apis_document_is_clean_and_its_addresses_are_written_back() {
    let vm = Vm::new();
    let document = format!(
        r#"instance-id: "node-1"
local-hostname: "node-1"
wait-on-network: {{ipv4: true, ipv6: "false"}}
network:
  version: 2
  ethernets:
    id0:
      match: {{macaddress: "{MAC}"}}
      set-name: "eth0"
      wakeonlan: true
      dhcp4: false
      dhcp6: false
      accept-ra: false
      addresses: ["192.0.2.10/24", "2001:db8::10/64"]
      gateway4: "192.0.2.1"
      nameservers: {{addresses: ["192.0.2.53"]}}
"#
    );
    vm.encoded("metadata", "base64", base64(document)).run(&["apply", "--stage=early"]).clean();
    assert!(vm.told().is_empty());
    vm.run(&["apply", "--stage=online"]).clean();
    vm.assert_is("node-1", "192.0.2.10");
    let expected = ["info-set guestinfo.local-ipv4 192.0.2.10", "info-set guestinfo.local-ipv6 2001:db8::10"];
    assert_eq!(vm.told(), expected);
    vm.restart().run(&["check-in"]).clean();
    assert_eq!(vm.told(), expected);
}

#[test]
fn redaction_blanks_the_keys_and_the_next_boot_has_the_copy() {
    for redact in ["redact: [userdata, metadata]", "cleanup-guestinfo: userdata"] {
        let vm = Vm::new();
        vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10") + redact);
        let before = vm.encoded("userdata", "base64", base64(USER_DATA)).boot().settings();
        assert_eq!([vm.get("userdata").unwrap(), vm.get("userdata.encoding").unwrap()], ["---", " "]);
        assert_eq!(vm.get("metadata").unwrap() == "---", redact.contains("metadata"));

        assert_eq!(vm.restart().boot().status()["first_boot"], false);
        assert_eq!((vm.settings(), vm.read(STORED_USER_DATA)), (before, USER_DATA.to_owned()));
        assert!(vm.told().iter().all(|request| !request.contains("userdata")));
    }
}

#[test]
fn nothing_is_redacted_that_has_no_copy() {
    let vm = Vm::new();
    vm.set("metadata", "instance-id: vm-1\nredact: [userdata]").set("userdata", USER_DATA);
    // A folder in its place makes the copy fail, even for root.
    vm.put(&format!("{STORED_USER_DATA}/obstacle"), "");
    vm.provision().exits(1);
    assert_eq!(vm.get("userdata").unwrap(), USER_DATA);

    fs::remove_dir_all(vm.root.join(STORED_USER_DATA)).unwrap();
    vm.set("userdata.encoding", "rot13").provision().exits(1);
    assert_eq!(vm.get("userdata").unwrap(), USER_DATA);

    vm.unset("userdata.encoding").provision().clean();
    assert_eq!(vm.get("userdata").unwrap(), "---");
}

#[test]
fn coreos_keys_give_name_network_and_user_data() {
    let vm = Vm::new();
    for (key, value) in [
        ("hostname", "core1"),
        ("interface.0.mac", MAC),
        ("interface.0.dhcp", "no"),
        ("interface.0.role", "private"),
        ("interface.0.ip.0.address", "192.0.2.10/24"),
        ("interface.0.ip.1.address", "192.0.2.11/24"),
        ("interface.0.ip.3.address", "192.0.2.99/24"),
        ("interface.0.route.0.gateway", "192.0.2.1"),
        ("interface.0.route.0.destination", "0.0.0.0/0"),
        ("interface.1.name", "ens224"),
        ("interface.1.dhcp", "yes"),
        ("dns.server.0", "192.0.2.53"),
        ("dns.domain.0", "example.org"),
    ] {
        vm.set(key, value);
    }
    vm.encoded("coreos.config.data", "gz+base64", base64(gzip(USER_DATA))).boot();
    assert_eq!(vm.read("etc/hostname"), "core1\n");
    vm.assert_network(&["192.0.2.10/24", "192.0.2.11/24", "Gateway=192.0.2.1", "Name=ens224", "DHCP=ipv4"]);
    vm.assert_network(&["DNS=192.0.2.53", "example.org"]);
    assert!(!vm.network_text().contains("192.0.2.99"));
    assert_eq!(vm.read(STORED_USER_DATA), USER_DATA);
}

#[test]
fn a_coreos_url_counts_as_user_data_and_is_not_shown() {
    let vm = Vm::new();
    let url = format!("file:///{SECRET}");
    let table = vm.set("coreos.config.url", &url).run(&["fetch"]).clean().hides(SECRET).out;
    assert!(table.contains(&format!("{} bytes", format!("#include\n{url}\n").len())), "{table}");
}
