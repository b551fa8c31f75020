//! Services that throttle, fail, babble or keep silent.

use crate::fabric::Endpoint::{self, Certificates, GoalState, Health, Instance};
use crate::fabric::ovf::Ovf;
use crate::fabric::{ASSET_TAG, FALLBACK, IMDS, certificates};
use crate::http::{Reply, Server};
use crate::namespace::in_namespace;
use crate::scratch::{KEY_A, KEY_B, Ran, Scratch};
use crate::vm::{BRIEF, PATIENT, Vm, lab, on_azure, usual_disc};

fn versions_asked(vm: &Vm) -> Vec<String> {
    let requests = vm.fabric.requests(Instance);
    requests.iter().map(|exchange| exchange.request.query("api-version").unwrap().to_owned()).collect()
}

#[test]
fn imds_versions_are_tried_from_the_newest_down() {
    on_azure(|vm| {
        vm.fabric.cloud().newest_version = "2019-06-01";
        vm.run(&["apply", "--user=ops", PATIENT]).exits(0);
        assert_eq!(versions_asked(vm), ["2021-08-01", "2021-02-01", "2019-06-01"]);
        vm.assert_provisioned("resource-name", KEY_A);
    });
}

#[test]
fn when_every_version_is_refused_the_newest_is_tried_again() {
    on_azure(|vm| {
        vm.fabric.cloud().next(Instance, [400; 3].map(Reply::status));
        vm.apply().exits(0);
        assert_eq!(versions_asked(vm), ["2021-08-01", "2021-02-01", "2019-06-01", "2021-08-01"]);
        vm.assert_provisioned("imds-name", KEY_A);
    });
}

#[test]
fn a_wireserver_that_throttles_with_403_is_asked_at_most_once_a_second() {
    on_azure(|vm| {
        vm.fabric.cloud().always(GoalState, Reply::status(403));
        vm.run(&["check-in", BRIEF]).exits(1).says("403");
        assert!(vm.fabric.count(GoalState) <= 2, "{:?}", vm.fabric.order());
    });
}

#[test]
fn passing_faults_are_retried() {
    let half = Reply::Cut(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n{\"compu".to_vec());
    let no_role = "<GoalState><Incarnation>3</Incarnation><Container><ContainerId>c</ContainerId>\
                   <RoleInstanceList/></Container></GoalState>";
    let faults: [(Endpoint, Vec<Reply>); 5] = [
        (Instance, [404, 410, 500].map(Reply::status).into()),
        (Instance, vec![Reply::cut(), half.clone(), Reply::status(429)]),
        (GoalState, [500, 502, 504].map(Reply::status).into()),
        (GoalState, [400, 501, 507].map(Reply::status).into()),
        (GoalState, vec![Reply::cut(), half, Reply::ok(no_role)]),
    ];
    lab(|| {
        for (endpoint, replies) in faults {
            let vm = Vm::azure();
            vm.fabric.cloud().next(endpoint, replies.clone());
            vm.apply().exits(0);
            vm.assert_provisioned("imds-name", KEY_A);
            assert_eq!(vm.fabric.count(endpoint), 4, "{endpoint:?}: {replies:?}");
        }
    });
}

#[test]
fn throttling_is_waited_out() {
    on_azure(|vm| {
        for endpoint in [GoalState, Health] {
            vm.fabric.cloud().next(endpoint, [Reply::status(429).header("Retry-After", "1")]);
        }
        vm.run(&["check-in", PATIENT]).exits(0);
        vm.assert_ready();
    });
}

#[test]
fn nothing_is_asked_again_before_retry_after() {
    lab(|| {
        for endpoint in [GoalState, Health, Instance] {
            let vm = Vm::azure();
            vm.fabric.cloud().always(endpoint, Reply::status(429).header("Retry-After", "30"));
            vm.run(&["apply", BRIEF]).says("429");
            assert_eq!(vm.fabric.count(endpoint), 1, "{endpoint:?}");
        }
    });
}

#[test]
fn a_refusal_from_imds_is_final() {
    lab(|| {
        for status in [401, 403, 405] {
            let vm = Vm::azure();
            vm.fabric.cloud().always(Instance, Reply::status(status));
            vm.disc(&usual_disc()).apply().exits(0);
            assert_eq!(vm.fabric.count(Instance), 1);
            vm.assert_provisioned("disc-name", KEY_A);
        }
    });
}

#[test]
fn a_request_that_is_never_answered_is_sent_again() {
    on_azure(|vm| {
        vm.fabric.cloud().next(GoalState, [Reply::Silence]).next(Instance, [Reply::Silence]);
        vm.apply().exits(0);
        vm.assert_provisioned("imds-name", KEY_A);
    });
}

#[test]
fn with_no_route_the_run_fails_and_says_what_it_tried() {
    in_namespace(|| {
        let scratch = Scratch::new();
        let ran = scratch.dmi("chassis_asset_tag", ASSET_TAG).run(&["apply", BRIEF]);
        let log = ran.exits(1).says(FALLBACK).says(IMDS).err;
        assert!(log.lines().count() < 15, "a line for each attempt:\n{log}");
        assert_eq!(scratch.status()["status"], "error");
        assert!(!scratch.has("etc/hostname"));
    });
}

#[test]
fn with_silent_servers_the_run_fails_and_says_what_it_tried() {
    on_azure(|vm| {
        vm.fabric.cloud().always(GoalState, Reply::Silence).always(Instance, Reply::Silence);
        vm.run(&["apply", BRIEF]).exits(1).says(FALLBACK).says(IMDS);
        assert_eq!(vm.fabric.count(Health), 0);
    });
}

#[test]
fn a_silent_wireserver_does_not_cost_the_login() {
    on_azure(|vm| {
        vm.fabric.cloud().always(GoalState, Reply::Silence);
        vm.run(&["apply", BRIEF]).exits(1).says(FALLBACK);
        assert_eq!(vm.hostname(), "imds-name");
        assert_eq!(vm.keys(), [KEY_A]);
    });
}

#[test]
fn when_imds_uses_up_the_deadline_the_fabric_still_gets_a_report() {
    on_azure(|vm| {
        vm.fabric.cloud().always(Instance, Reply::Silence).has_certificates = false;
        vm.run(&["apply", BRIEF]).says(IMDS);
        assert_eq!(vm.fabric.states().len(), 1);
    });
}

#[test]
fn nonsense_from_imds_leaves_the_disc_to_provision() {
    lab(|| {
        let wrong_types =
            r#"{"compute": {"publicKeys": 7, "osProfile": []}, "network": {"interface": [null]}}"#;
        for reply in
            [Reply::ok("<html>"), Reply::ok("[".repeat(100_000)), Reply::ok(wrong_types), Reply::Endless]
        {
            let vm = Vm::azure();
            vm.fabric.cloud().always(Instance, reply);
            vm.disc(&usual_disc()).apply().exits(0);
            vm.assert_provisioned("disc-name", KEY_A);
        }
    });
}

#[test]
fn nonsense_from_the_wireserver_is_never_answered_with_a_report() {
    lab(|| {
        let entities = r#"<!DOCTYPE a [<!ENTITY b "&b;&b;">]><GoalState>&b;</GoalState>"#;
        for body in [&b"\xff\xfe\0"[..], entities.as_bytes(), "<a>".repeat(100_000).as_bytes()] {
            let vm = Vm::azure();
            vm.fabric.cloud().always(GoalState, Reply::ok(body));
            vm.run(&["check-in", "--timeout=1s"]).exits(1).says(FALLBACK);
            assert_eq!(vm.fabric.count(Health), 0);
        }
    });
}

#[test]
fn an_oversized_reply_is_refused_by_name() {
    on_azure(|vm| {
        let announced = b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n";
        vm.fabric.cloud().always(GoalState, Reply::Cut(announced.into()));
        vm.run(&["check-in", BRIEF]).exits(1).says("MiB");
    });
}

#[test]
fn a_damaged_certificate_bundle_costs_only_its_keys() {
    on_azure(|vm| {
        let damaged = Reply::ok("<CertificateFile><Data>MIIBAAAA</Data></CertificateFile>");
        vm.fabric.cloud().always(Certificates, damaged).instance["compute"]["publicKeys"] =
            serde_json::json!([]);
        vm.disc(&Ovf::linux("web", "ops").key(KEY_B).fingerprint(&certificates::owner().fingerprint()));
        vm.apply().exits(0).says("warning: ");
        vm.assert_provisioned("web", KEY_B);
    });
}

#[test]
fn redirects_are_not_followed() {
    on_azure(|vm| {
        let elsewhere = Server::start(&["127.0.0.1:0"], |_| Reply::ok("{}"));
        let redirect = Reply::status(307).header("Location", &format!("http://{}/", elsewhere.address()));
        vm.fabric.cloud().always(Instance, redirect.clone()).always(GoalState, redirect);
        vm.run(&["apply", BRIEF]).exits(1).says("307");
        assert!(elsewhere.log().is_empty());
    });
}

#[test]
fn proxies_are_not_used() {
    on_azure(|vm| {
        let proxy = Server::start(&["127.0.0.1:0"], |_| Reply::status(502));
        let variables = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
        let variables = variables.map(|name| (name, format!("http://{}", proxy.address())));
        Ran::of(vm.command().envs(variables).args(["apply", PATIENT])).clean();
        vm.assert_provisioned("imds-name", KEY_A);
        assert!(proxy.log().is_empty());
    });
}
