//! The same faults on every cloud: nothing is lost, and the run ends at its deadline.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::clouds::{self, Cloud};
use crate::http::Reply;
use crate::namespace::in_namespace;
use crate::vm::{JOBS, start};

crate::for_each_cloud!(
    passing_faults_are_outlasted,
    lasting_faults_end_at_the_deadline_and_lose_nothing,
    one_route_that_fails_loses_nothing,
    a_service_that_is_gone_leaves_a_later_boot_as_it_is
);

fn faults() -> [Reply; 5] {
    [
        Reply::status(429).header("retry-after", "0"),
        Reply::status(500),
        Reply::ok("<html><body>One moment</body></html>"),
        Reply::Cut(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n{\"id\": \"".to_vec()),
        Reply::status(404),
    ]
}

fn passing_faults_are_outlasted(cloud: &'static Cloud) {
    for fault in faults() {
        let (vm, mock) = start(cloud);
        // Only until the service knows the machine is a 404 a fault.
        let is_not_found = matches!(fault, Reply::Answer { status: 404, .. });
        let (mut asked, mut knows_it) = (BTreeSet::new(), false);
        mock.state().fault = Some(Box::new(move |request| {
            let is_first_try = asked.insert(request.target.clone());
            knows_it |= !is_first_try && request.method == "GET";
            (is_first_try && !(is_not_found && (knows_it || request.method != "GET"))).then(|| fault.clone())
        }));
        vm.apply().clean();
        vm.assert_provisioned_on(cloud);
    }
    let (vm, mock) = start(cloud);
    mock.server.set_delay(Duration::from_millis(200));
    mock.state().token_expires = true;
    vm.apply().clean();
    vm.assert_provisioned_on(cloud);
    let tokens = mock.requests("PUT").iter().filter(|request| request.path().ends_with("/token")).count();
    assert_eq!(tokens, if cloud.token.is_some() { 2 } else { 0 });
}

fn lasting_faults_end_at_the_deadline_and_lose_nothing(cloud: &'static Cloud) {
    let (vm, mock) = start(cloud);
    let afterburn =
        |timeout| vm.run(&[&["--provider", cloud.name, "--timeout", timeout], &JOBS[..]].concat());
    let each_fault = |check: &dyn Fn()| {
        for fault in faults().into_iter().chain([Reply::Silence]) {
            mock.state().fault = Some(Box::new(move |_| Some(fault.clone())));
            check();
        }
        mock.state().fault = None;
    };
    each_fault(&|| {
        vm.apply_within("200ms").exits(1);
        assert!(!vm.has("etc/hostname"));
    });

    vm.apply().clean();
    afterburn("60s").exits(0);
    let before = vm.stamps(&["etc", "root", "attributes", "name"]);
    each_fault(&|| {
        vm.apply_within("200ms").says("keeping the earlier instance");
        afterburn("100ms").exits(1);
        assert_eq!(vm.stamps(&["etc", "root", "attributes", "name"]), before);
    });
    vm.assert_provisioned_on(cloud);
    mock.assert_no_credentials_were_asked_for();
}

fn one_route_that_fails_loses_nothing(cloud: &'static Cloud) {
    let (vm, mock) = start(cloud);
    let afterburn = || vm.run(&[&["--provider", cloud.name], &JOBS[..]].concat());
    vm.apply().clean();
    afterburn().exits(0);
    let files = || (vm.texts("etc"), vm.texts("root"), vm.texts("attributes"), vm.texts("name"));
    let before = files();
    let answered =
        mock.server.log().into_iter().filter(|it| it.status == Some(200) && it.request.method == "GET");
    for target in BTreeSet::from_iter(answered.map(|exchange| exchange.request.target)) {
        let meant = target.clone();
        mock.state().fault =
            Some(Box::new(move |request| (request.target == meant).then(|| Reply::status(400))));
        vm.apply_within("1s");
        afterburn();
        assert_eq!((files(), &vm.status()["instance_id"]), (before.clone(), &cloud.id.into()), "{target}");
    }
}

fn a_service_that_is_gone_leaves_a_later_boot_as_it_is(cloud: &'static Cloud) {
    let (vm, mock) = start(cloud);
    vm.apply().clean();
    drop(mock);
    let before = vm.stamps(&["etc", "root"]);
    vm.apply_within("1s").exits(0).says("keeping the earlier instance");
    assert_eq!(vm.stamps(&["etc", "root"]), before);
    vm.assert_provisioned_on(cloud);
}

#[test]
fn the_early_stage_leaves_a_reply_that_is_not_whole_to_the_online_stage() {
    in_namespace(|| {
        for (route, reply) in [("meta-data", Reply::ok("{}")), ("user-data", Reply::status(403))] {
            let (vm, mock) = start(&clouds::LXD);
            mock.state().fault = Some(Box::new(move |it| it.path().ends_with(route).then(|| reply.clone())));
            vm.run(&["apply", "--stage=early", "--timeout=2s"]);
            assert!(vm.has("run/firstlight/online-pending"), "{route}");
            mock.state().fault = None;
            vm.run(&["apply", "--stage=online"]);
            vm.assert_provisioned_on(&clouds::LXD);
        }
    });
}

#[test]
fn any_route_that_is_throttled_is_awaited_past_the_deadline() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::AWS);
        let mut refusals = 0..3;
        mock.state().fault = Some(Box::new(move |request| {
            let is_refused = request.path().ends_with("public-keys/") && refusals.next().is_some();
            is_refused.then(|| Reply::status(429).header("retry-after", "1"))
        }));
        vm.put("etc/firstlight/config.d/wait.yaml", "timeout: 2s\nthrottled_timeout: 2m").run(&["apply"]);
        vm.assert_provisioned_on(&clouds::AWS);
    });
}

#[test]
fn akamai_without_a_service_is_the_instance_that_dmi_names() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::AKAMAI);
        mock.state().fault = Some(Box::new(|_| Some(Reply::status(500))));
        vm.dmi("product_serial", clouds::AKAMAI.id).apply_within("1s").exits(0).says("HTTP 500");
        assert_eq!(vm.status()["instance_id"], clouds::AKAMAI.id);
        mock.state().fault = None;
        vm.apply().clean();
        vm.assert_provisioned_on(&clouds::AKAMAI);
    });
}
