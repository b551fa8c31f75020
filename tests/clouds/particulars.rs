//! What only one or two clouds have.

use std::os::unix::net::UnixDatagram;

use serde_json::json;

use crate::clouds::{self, MAC, SECOND_MAC};
use crate::http::Reply;
use crate::namespace::{in_namespace, ip};
use crate::scratch::{KEY_A, KEY_B, Scratch};
use crate::vm::{AFTERBURN_KEYS, KEYS, start};

#[test]
fn a_password_is_set_then_confirmed_and_a_reset_is_followed() {
    in_namespace(|| {
        for cloud in [&clouds::CLOUDSTACK, &clouds::EXOSCALE] {
            let (vm, mock) = start(cloud);
            mock.state().password = Some("s3cret");
            vm.run(&["fetch"]).clean();
            vm.run(&["apply", "--dry-run"]).clean();
            assert!(mock.requests("GET").iter().all(|request| request.to.port() == 80));

            vm.apply().clean().hides("s3cret");
            let first = vm.read("etc/shadow");
            assert!(
                first.starts_with("root:$6$") && !first.contains(":0:0:") && mock.state().password.is_none()
            );
            assert!(vm.texts("etc/ssh").values().any(|text| text.contains("PasswordAuthentication yes")));
            assert!(vm.texts("").values().all(|text| !text.contains("s3cret")));
            vm.apply().clean();
            assert_eq!(vm.read("etc/shadow"), first);

            mock.state().password = Some("an0ther");
            vm.apply().clean();
            assert!(vm.read("etc/shadow") != first && mock.state().password.is_none());
        }
    });
}

#[test]
fn a_password_that_could_not_be_set_stays_on_the_server() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::EXOSCALE);
        mock.state().password = Some("x".repeat(600).leak());
        vm.apply().exits(1);
        assert!(mock.state().password.is_some() && vm.read(KEYS).contains(KEY_A));
    });
}

#[test]
fn cloudstacks_router_is_found_in_any_clients_lease_or_as_the_gateway() {
    in_namespace(|| {
        let mock = clouds::CLOUDSTACK.serve(KEY_A);
        for (path, text) in [
            ("run/NetworkManager/devices/2", "[dhcp4]\ndhcp4.dhcp_server_identifier=192.0.2.1\n"),
            ("var/lib/dhcp/dhclient.leases", "lease {\n option dhcp-server-identifier 192.0.2.1;\n}\n"),
            ("run/wicked/leaseinfo.eth0.dhcp.ipv4", "SERVERID='192.0.2.1'\n"),
            ("proc/net/route", "Iface Destination Gateway\neth0 00000000 010200C0\n"),
        ] {
            let vm = clouds::CLOUDSTACK.machine(&mock);
            vm.fact("run/systemd/netif/leases/1", "").fact(path, text).apply().clean();
            assert_eq!(vm.status()["instance_id"], clouds::CLOUDSTACK.id);
        }
    });
}

#[test]
fn scaleway_hears_of_every_boot_and_packet_of_the_first() {
    in_namespace(|| {
        for (cloud, method, calls) in [(&clouds::SCALEWAY, "PATCH", 2), (&clouds::PACKET, "POST", 1)] {
            let (vm, mock) = start(cloud);
            vm.apply().clean();
            vm.apply().clean();
            assert_eq!(mock.requests(method).len(), calls);
            vm.run(&["--provider", cloud.name, "--check-in"]).clean();
            let last = mock.requests(method).split_off(calls);
            let expected =
                if calls == 2 { ("/state", r#"{"state_detail":"booted"}"#) } else { ("/phone-home", "") };
            assert_eq!(Vec::from_iter(last.iter().map(|it| (it.path(), it.body.as_str()))), [expected]);
        }
    });
}

#[test]
fn scaleway_has_keys_in_tags() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::SCALEWAY);
        mock.edit("/conf?format=json", &format!(r#",{{"key":"{KEY_B}"}}"#), "");
        mock.edit(
            "/conf?format=json",
            r#""tags":[]"#,
            &format!(r#""tags":["AUTHORIZED_KEY={}"]"#, KEY_B.replace(' ', "_")),
        );
        vm.apply().clean();
        assert!(vm.read(KEYS).contains(KEY_B));
    });
}

#[test]
fn gcps_keys_follow_their_user_their_date_and_the_block() {
    in_namespace(|| {
        let until = |year| {
            format!(r#"root:{KEY_A} google-ssh {{"userName":"a@b","expireOn":"{year}-01-02T03:04:05+0000"}}"#)
        };
        // The instance's attributes, and whether its key and the project's are given by `apply` and by `--ssh-keys`.
        for (own, applied, for_afterburn) in [
            (json!({"ssh-keys": format!("ada:{KEY_A}")}), [false, true], [true, true]),
            (json!({"ssh-keys": until(2001)}), [false, true], [false, true]),
            (
                json!({"ssh-keys": until(2999), "block-project-ssh-keys": "TRUE"}),
                [true, false],
                [true, false],
            ),
            (
                json!({"sshKeys": format!("root:{KEY_A}"), "ssh-keys": format!("root:{KEY_B}")}),
                [true, true],
                [true, false],
            ),
        ] {
            let (vm, mock) = start(&clouds::GCP);
            mock.state()
                .files
                .insert("/computeMetadata/v1/instance/attributes/?recursive=true".into(), own.to_string());
            vm.apply().clean();
            vm.run(&["--provider=gcp", "--ssh-keys=root"]).clean();
            let given = |file| [KEY_A, KEY_B].map(|key| vm.read(file).contains(key));
            assert_eq!((given(KEYS), given(AFTERBURN_KEYS)), (applied, for_afterburn), "{own}");
        }
    });
}

#[test]
fn gcp_gets_the_host_keys_once_and_may_refuse_them() {
    in_namespace(|| {
        for status in [200, 403] {
            let (vm, mock) = start(&clouds::GCP);
            mock.state().fault =
                Some(Box::new(move |request| (request.method == "PUT").then(|| Reply::status(status))));
            vm.put("etc/firstlight/config.d/keys.yaml", "host_key_types: [ed25519]").apply().clean();
            vm.apply().clean();
            vm.run(&["--provider=gcp", "--hostname=/name", "--check-in"]).clean();
            let [put] = &mock.requests("PUT")[..] else { panic!("{:?}", mock.requests("PUT")) };
            assert!(put.path().ends_with("/guest-attributes/hostkeys/ssh-ed25519"));
            assert!(
                vm.read("etc/ssh/ssh_host_ed25519_key.pub")
                    .starts_with(&format!("ssh-ed25519 {} ", put.body))
            );
        }
    });
}

#[test]
fn each_ipv6_address_serves_alone() {
    in_namespace(|| {
        for (cloud, address) in [
            (&clouds::AWS, "fd00:ec2::254"),
            (&clouds::AKAMAI, "fd00:a9fe:a9fe::1"),
            (&clouds::GCP, "fd20:ce::254"),
            (&clouds::ORACLE, "fd00:c1::a9fe:a9fe"),
            (&clouds::SCALEWAY, "fd00:42::42"),
        ] {
            ip(&format!("address add {address}/128 dev lo nodad"));
            let mock = cloud.serve_at(&format!("[{address}]"), KEY_A);
            let vm = cloud.machine(&mock);
            vm.apply().clean();
            vm.assert_provisioned_on(cloud);
        }
    });
}

#[test]
fn ec2s_look_alikes_have_the_oldest_version_and_no_token() {
    static COPY: clouds::Cloud = clouds::Cloud {
        token: None,
        files: |key| {
            Vec::from_iter(
                (clouds::AWS.files)(key)
                    .into_iter()
                    .map(|(route, body)| (route.replace("2021-01-03", "2009-04-04"), body)),
            )
        },
        ..clouds::AWS
    };
    in_namespace(|| {
        let mock = COPY.serve(KEY_A);
        for (field, value) in [
            ("product_serial", "srv-1.gb1.brightbox.com"),
            ("chassis_asset_tag", "a.zstack.io"),
            ("sys_vendor", "3DS Outscale"),
        ] {
            let vm = COPY.machine(&mock);
            vm.dmi("sys_vendor", "Red Hat").dmi(field, value).apply().clean();
            vm.assert_provisioned_on(&COPY);
        }
        assert!(mock.requests("PUT").is_empty());
    });
}

#[test]
fn oracle_spares_an_iscsi_root_and_tells_failover_nics_apart() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::ORACLE);
        vm.fact("sys/firmware/ibft/ethernet0/mac", MAC).apply().clean();
        assert_eq!(vm.network(), "");

        let vm = clouds::ORACLE.machine(&mock);
        vm.nic("ens3", MAC).fact("sys/class/net/eth0/master", "");
        vm.put("etc/cloud/cloud.cfg", "datasource: {Oracle: {configure_secondary_nics: true}}")
            .apply()
            .clean();
        let network = vm.network();
        assert!(network.contains("Name=ens3") && !network.contains(MAC), "{network}");
        assert!(network.contains(SECOND_MAC) && network.contains("Address=198.51.100.10/24"));
    });
}

#[test]
fn oracles_older_service_is_the_last_resort() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::ORACLE);
        let files = std::mem::take(&mut mock.state().files);
        mock.state().files.extend(files.into_iter().map(|(route, body)| (route.replace("v2", "v1"), body)));
        vm.apply().clean();
        vm.assert_provisioned_on(&clouds::ORACLE);
    });
}

#[test]
fn a_container_is_read_early_and_ignores_its_hosts_dmi() {
    in_namespace(|| {
        let (vm, _mock) = start(&clouds::LXD);
        vm.fact("run/systemd/container", "lxc").dmi("chassis_asset_tag", crate::fabric::ASSET_TAG);
        vm.run(&["apply", "--stage=early"]).clean();
        vm.assert_provisioned_on(&clouds::LXD);
    });
}

#[test]
fn cloud_inits_names_select_the_same_platforms() {
    for (theirs, ours) in [
        ("GCE", "gcp"),
        ("Oracle", "oraclecloud"),
        ("CloudStack", "cloudstack-metadata"),
        ("IBMCloud", "ibmcloud-classic"),
        ("LXD", "lxd"),
    ] {
        let detected = |vm: &Scratch| vm.run(&["detect"]).out.trim().to_owned();
        assert_eq!(detected(Scratch::new().fact("proc/cmdline", format!("ds={theirs}"))), ours);
        assert_eq!(
            detected(Scratch::new().put("etc/cloud/cloud.cfg", format!("datasource_list: [{theirs}, None]"))),
            ours
        );
    }
}

#[test]
fn the_journal_hears_of_keys_that_are_written_or_removed() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::EXOSCALE);
        vm.fact("run/systemd/journal/streams", "");
        let journal = UnixDatagram::bind(vm.machine.join("run/systemd/journal/socket")).unwrap();
        journal.set_nonblocking(true).unwrap();
        let entry_of_a_run = || {
            vm.run(&["--provider=exoscale", "--ssh-keys=root"]).clean();
            let mut entry = [0; 1000];
            journal
                .recv(&mut entry)
                .map(|length| String::from_utf8_lossy(&entry[..length]).into_owned())
                .unwrap_or_default()
        };
        let fields = format!("PRIORITY=6\nAFTERBURN_USER_NAME=root\nAFTERBURN_PATH=/{AFTERBURN_KEYS}\n");
        for _ in 0..2 {
            assert!(
                entry_of_a_run().ends_with(&format!("MESSAGE_ID=0f7d7a502f2d433caa1323440a6b4190\n{fields}"))
            );
        }
        mock.state().files.remove("/1.0/meta-data/public-keys");
        assert!(
            entry_of_a_run().ends_with(&format!("MESSAGE_ID=f8b91c53f5544868a3a10d0dcf68e9ea\n{fields}"))
        );
        assert_eq!(entry_of_a_run(), "");
    });
}
