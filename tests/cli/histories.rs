//! Short random histories of one disk. An owner who could log in still can, unless good data said otherwise.

use std::fs;

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};

const NICS: [(&str, &str); 4] = [
    ("eth0", "52:54:00:00:00:01"),
    ("eth0", "52:54:00:00:00:02"),
    ("ens3", "52:54:00:00:00:01"),
    ("ens3", "52:54:00:00:00:03"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Data {
    Good,
    Missing,
    Unusable,
    Slip,
}

fn has_network(scratch: &Scratch, (name, mac): (&str, &str)) -> bool {
    scratch.texts("etc/systemd/network").iter().filter(|(path, _)| path.ends_with(".network")).any(
        |(_, text)| {
            let mut conditions =
                text.split("[Match]\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
            conditions.all(|line| {
                line.ends_with(&format!("={name}")) || line.ends_with(mac) || line.starts_with(['T', 'K'])
            }) && (text.contains("\nAddress=") || text.contains("\nDHCP=ipv4"))
        },
    )
}

fn keys(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.root.join(AUTHORIZED_KEYS)).unwrap_or_default()
}

fn live(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let scratch = Scratch::new();
    scratch.put("etc/firstlight/config.d/a.yaml", "host_key_types: []");
    let (mut nic, mut id, mut is_cleaned, mut story) = (NICS[0], 0, false, String::new());
    for boot in 0..7 {
        let is_first = boot == 0;
        match if is_first { 9 } else { random.u8(..8) } {
            0 => {
                scratch.run(&["clean"]).clean();
                is_cleaned = true;
            }
            1 | 2 => id += 1,
            _ => {}
        }
        if !is_first && random.u8(..4) == 0 {
            nic = NICS[random.usize(..NICS.len())];
        }
        let mut draw = || {
            [Data::Good, Data::Missing, Data::Unusable, Data::Slip]
                [if is_first { 0 } else { random.usize(..4) }]
        };
        let (key_data, user_data, network_data) = (draw(), draw(), draw());
        let key = [KEY_A, KEY_B][random.usize(..2)];
        let select =
            if random.bool() { format!("name: {}", nic.0) } else { format!("macaddress: '{}'", nic.1) };
        let platform_keys = match key_data {
            Data::Good => format!("public-keys: [{key}]"),
            Data::Missing => String::new(),
            Data::Unusable => "public-keys: [ssh-ed25519 AAAA]".into(),
            Data::Slip => format!("public_key: [{key}]"),
        };
        let user_text = match user_data {
            Data::Good => format!("#cloud-config\nhostname: web{boot}"),
            Data::Missing => String::new(),
            Data::Unusable => "<html></html>".into(),
            Data::Slip => "#cloud-config\nusers: [".into(),
        };
        let network = match network_data {
            Data::Good => {
                format!("ethernets: {{up: {{match: {{{select}}}, addresses: [192.0.2.{}/24]}}}}", boot + 1)
            }
            Data::Missing => String::new(),
            Data::Unusable => "ethernets: [".into(),
            Data::Slip if random.bool() => "ethernets: {eth9: {dhcp4: true}}".into(),
            Data::Slip => format!("ethernets: {{up: {{match: {{{select}}}, dchp4: true}}}}"),
        };
        // After `clean` there is no stored copy to stand in for a source.
        let has_source = is_first || is_cleaned || random.u8(..6) > 0;
        story += &format!(
            "{nic:?}, id {id}, cleaned {is_cleaned}, source {has_source}: {key_data:?} {user_data:?} {network:?}\n"
        );

        let before = keys(&scratch);
        let meta_data = format!("instance-id: vm-{id}\n{platform_keys}");
        let folder = scratch.seed(&[
            ("meta-data", &meta_data),
            ("user-data", &user_text),
            ("network-config", &network),
        ]);
        let source = if has_source { &["--seed", &folder][..] } else { &[] };
        scratch.reboot().only_nic(nic.0, nic.1).run(&[&["apply"], source].concat());

        let expected = match (has_source && key_data == Data::Good, std::mem::take(&mut is_cleaned)) {
            (true, _) => format!("{key}\n"),
            (false, true) => String::new(),
            (false, false) => before,
        };
        assert_eq!(keys(&scratch), expected, "seed {seed}:\n{story}");
        assert!(has_network(&scratch, nic), "seed {seed}:\n{story}{}", scratch.network_text());
        if has_source && network_data == Data::Good {
            assert!(
                scratch.network_text().contains(&format!("192.0.2.{}/24", boot + 1)),
                "seed {seed}:\n{story}"
            );
        }
    }
}

/// `HISTORIES` asks for more of them.
#[test]
fn the_owner_can_still_log_in() {
    (0..std::env::var("HISTORIES").map_or(24, |count| count.parse().unwrap())).for_each(live);
}
