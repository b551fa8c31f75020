//! AWS's IMDSv2, in a network namespace where a mock holds its address.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::http::{Reply, Request, Server};
use crate::namespace::{in_namespace, ip};
use crate::node::{BRIEF, PATIENT, node, targets};
use crate::scratch::{KEY_A, KEY_B, Scratch};

const ID: &str = "i-0123456789abcdef0";
const TOKEN: &str = "AQAEAsession-token-";
const KEYS: &str = "root/.ssh/authorized_keys";
const AFTERBURN_KEYS: &str = "root/.ssh/authorized_keys.d/afterburn";
const USER_DATA: &str =
    "#cloud-config\nwrite_files: [{path: /etc/mine, content: hunter2, permissions: '0600'}]";

#[derive(Default)]
struct State {
    replies: BTreeMap<String, Reply>,
    /// The number of the only valid token.
    token: usize,
    /// The token expires after a request for this route.
    expires_after: Option<&'static str>,
    is_off: bool,
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let token = format!("{TOKEN}{}", self.token);
        if self.is_off {
            return Reply::status(403);
        }
        if (request.method.as_str(), request.path()) == ("PUT", "/latest/api/token") {
            let seconds = request.header("x-aws-ec2-metadata-token-ttl-seconds").and_then(|s| s.parse().ok());
            return if matches!(seconds, Some(1..=21600)) { Reply::ok(token) } else { Reply::status(400) };
        }
        if request.header("x-aws-ec2-metadata-token") != Some(&token) {
            return Reply::status(401);
        }
        let route = request.path().trim_start_matches("/2021-01-03/");
        self.token += usize::from(self.expires_after == Some(route));
        self.replies.get(route).cloned().unwrap_or(Reply::status(404))
    }
}

struct Imds {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl Imds {
    fn start(id: &str) -> Self {
        ip("address replace 169.254.169.254/32 dev lo");
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let server =
            Server::start(&["169.254.169.254:80"], move |request| shared.lock().unwrap().answer(request));
        let imds = Self { server, state };
        for (key, value) in [
            ("instance-id", id),
            ("instance-type", "t3.micro"),
            ("local-hostname", "ip-10-0-0-5.ec2.internal example.com"),
            ("hostname", "other.ec2.internal"),
            ("public-hostname", "public.example"),
            ("local-ipv4", "10.0.0.5"),
            ("public-ipv4", "192.0.2.5"),
            ("ipv6", "2001:db8::5"),
            ("placement/availability-zone", "us-east-1a"),
            ("placement/availability-zone-id", "use1-az4"),
            ("public-keys/", "0=mine\n1=yours"),
            ("public-keys/0/openssh-key", KEY_A),
            ("public-keys/1/openssh-key", KEY_B),
        ] {
            imds.set(&format!("meta-data/{key}"), Reply::ok(value));
        }
        let document = format!(r#"{{"instanceId": "{id}", "region": "us-east-1"}}"#);
        imds.set("dynamic/instance-identity/document", Reply::ok(document));
        imds.set("user-data", Reply::ok(USER_DATA));
        imds
    }

    fn set(&self, route: &str, reply: Reply) {
        self.state.lock().unwrap().replies.insert(route.into(), reply);
    }

    fn tokens_given(&self) -> usize {
        targets(&self.server).iter().filter(|target| target.ends_with("/token")).count()
    }
}

fn nitro() -> Scratch {
    let node = node();
    node.dmi("sys_vendor", "Amazon EC2").dmi("product_uuid", "ec2aaaaa-0000-0000-0000-000000000001");
    node
}

#[track_caller]
fn assert_provisioned(node: &Scratch) {
    assert_eq!([&node.status()["platform"], &node.status()["instance_id"]], ["aws", ID]);
    assert!(node.hostname().starts_with("ip-10-0-0-5"));
    assert!(node.read(KEYS).contains(KEY_A) && node.read(KEYS).contains(KEY_B));
    assert_eq!(node.read("etc/mine"), "hunter2");
}

#[test]
fn it_is_detected_without_a_request_and_by_its_uuid_last() {
    in_namespace(|| {
        let imds = Imds::start(ID);
        let detected = |node: &Scratch| node.run(&["detect"]).out;
        assert_eq!(detected(node().dmi("sys_vendor", "Amazon EC2")), "aws\n");
        assert_eq!(detected(node().fact("proc/cmdline", "ds=Ec2")), "aws\n");
        assert_eq!(detected(node().fact("sys/hypervisor/uuid", "ec2e1916-9099")), "aws\n");
        for uuid in ["EC2E1916-9099", "16192eec-9990"] {
            let node = node();
            assert_eq!(detected(node.dmi("product_uuid", uuid)), "aws\n");
            assert_eq!(detected(node.dmi("product_name", "OpenStack Nova")), "openstack\n");
        }
        node().dmi("product_uuid", "1ec21916-9099").run(&["detect"]).exits(3);
        assert_eq!(imds.server.connections(), 0);
    });
}

#[test]
fn a_first_boot_provisions_online_from_named_routes_and_keeps_secrets() {
    in_namespace(|| {
        let (node, imds) = (nitro(), Imds::start(ID));
        node.stage("early").clean();
        assert_eq!(imds.server.connections(), 0);
        node.run(&["apply", "-vv", PATIENT]).exits(0).hides(TOKEN).hides("hunter2");
        assert_provisioned(&node);
        assert_eq!(imds.tokens_given(), 1);
        let unknown = imds.server.log().into_iter().filter(|exchange| exchange.status != Some(200));
        assert!(unknown.map(|exchange| exchange.request.target).all(|target| target.ends_with("/macs/")));
        assert!(node.texts("").values().all(|text| !text.contains(TOKEN)));
        node.assert_private("hunter2");
        node.run(&["fetch", "--json", "-vv"]).exits(0).hides(TOKEN).hides("hunter2");
    });
}

#[test]
fn no_key_pair_and_no_user_data_are_no_fault() {
    in_namespace(|| {
        let (node, imds) = (nitro(), Imds::start(ID));
        for route in ["meta-data/public-keys/", "meta-data/public-ipv4", "user-data"] {
            imds.set(route, Reply::status(404));
        }
        node.apply().exits(0);
        assert!(node.has("etc/hostname") && !node.has("etc/mine"));
        assert!(!node.has(KEYS) || !node.read(KEYS).contains(KEY_A));
    });
}

#[test]
fn an_expired_token_is_renewed_once_for_all_requests() {
    in_namespace(|| {
        let (node, imds) = (nitro(), Imds::start(ID));
        imds.state.lock().unwrap().expires_after = Some("meta-data/instance-id");
        node.apply().clean();
        assert_provisioned(&node);
        assert_eq!(imds.tokens_given(), 2);

        imds.server.clear_log();
        imds.set("meta-data/instance-id", Reply::status(401));
        nitro().run(&["apply", "--timeout=24h"]).exits(1).says("401").hides(TOKEN);
        assert_eq!(imds.tokens_given(), 2);
    });
}

#[test]
fn a_service_that_is_off_or_not_ours_fails_at_once() {
    in_namespace(|| {
        let imds = Imds::start("no such id");
        nitro().apply().exits(1).says("not an instance id");
        imds.state.lock().unwrap().is_off = true;
        imds.server.clear_log();
        nitro().run(&["apply", "--timeout=24h"]).exits(1).says("no session token: HTTP 403");
        assert_eq!(targets(&imds.server), ["/latest/api/token"]);
    });
}

#[test]
fn a_first_boot_waits_for_a_service_that_does_not_know_the_machine_yet() {
    in_namespace(|| {
        let (node, imds) = (nitro(), Imds::start(ID));
        imds.set("meta-data/instance-id", Reply::status(404));
        node.apply_and("404", || imds.set("meta-data/instance-id", Reply::ok(ID))).0.clean();
        assert_provisioned(&node);
    });
}

#[test]
fn a_failed_request_withdraws_nothing() {
    in_namespace(|| {
        let (node, imds) = (nitro(), Imds::start(ID));
        let afterburn =
            || node.run(&["--provider=aws", "--ssh-keys=root", "--attributes=/attributes", PATIENT]);
        node.apply().clean();
        afterburn().clean();
        for route in ["meta-data/public-keys/1/openssh-key", "meta-data/public-keys/", "user-data"] {
            imds.set(route, Reply::status(400));
            node.reboot().apply().exits(1).says(route);
            assert_provisioned(&node);
        }
        imds.set("meta-data/local-ipv4", Reply::status(400));
        afterburn().exits(1);
        assert!(node.read(AFTERBURN_KEYS).contains(KEY_B) && node.read("attributes").contains("10.0.0.5"));
    });
}

#[test]
fn a_service_that_is_gone_leaves_a_later_boot_as_it_is_but_fails_a_clone() {
    in_namespace(|| {
        let (node, imds) = (nitro(), Imds::start(ID));
        node.apply().clean();
        drop(imds);
        let before = node.stamps(&["etc", "root"]);
        node.reboot().run(&["apply", "--timeout=24h"]).exits(0).says("keeping the earlier instance");
        assert_eq!(node.stamps(&["etc", "root"]), before);

        node.dmi("product_uuid", "ec2aaaaa-0000-0000-0000-000000000002");
        node.reboot().run(&["apply", BRIEF]).exits(1);
        assert_provisioned(&node);
        let imds = Imds::start("i-clone");
        imds.set("meta-data/public-keys/", Reply::ok("1=yours"));
        node.reboot().apply().clean();
        assert!(node.status()["instance_id"] == "i-clone" && node.status()["first_boot"] == true);
        assert!(node.read(KEYS).contains(KEY_B) && !node.read(KEYS).contains(KEY_A));
    });
}

#[test]
fn afterburns_flags_give_its_attributes_name_and_keys() {
    in_namespace(|| {
        let _imds = Imds::start(ID);
        for platform in ["--provider=aws", "--provider=ec2", "--cmdline"] {
            let node = node();
            node.fact("proc/cmdline", "ignition.platform.id=aws");
            node.run(&[platform, "--attributes=/attributes", "--hostname=/name", "--ssh-keys=root", PATIENT])
                .clean();
            let expected = format!(
                "AFTERBURN_AWS_AVAILABILITY_ZONE=us-east-1a
AFTERBURN_AWS_AVAILABILITY_ZONE_ID=use1-az4
AFTERBURN_AWS_HOSTNAME=other.ec2.internal
AFTERBURN_AWS_INSTANCE_ID={ID}
AFTERBURN_AWS_INSTANCE_TYPE=t3.micro
AFTERBURN_AWS_IPV4_LOCAL=10.0.0.5
AFTERBURN_AWS_IPV4_PUBLIC=192.0.2.5
AFTERBURN_AWS_IPV6=2001:db8::5
AFTERBURN_AWS_PUBLIC_HOSTNAME=public.example
AFTERBURN_AWS_REGION=us-east-1
"
            );
            assert_eq!(node.read("attributes"), expected);
            assert_eq!(node.read("name"), "other.ec2.internal\n");
            assert_eq!(node.read(AFTERBURN_KEYS), format!("{KEY_A}\n{KEY_B}\n"));
        }
    });
}
