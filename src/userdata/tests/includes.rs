use std::time::Duration;

use mockito::{Mock, Server};

use super::super::includes::{Mode, resolve};
use super::*;
use crate::base::Deadline;
use crate::config::Context;
use crate::system::{Machine, Root};

struct Lab {
    dir: tempfile::TempDir,
    server: mockito::ServerGuard,
}

impl Lab {
    fn new() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), server: Server::new() }
    }

    fn serve(&mut self, path: &str, body: &str) -> Mock {
        self.server.mock("GET", path).with_body(body).create()
    }

    fn resolve(&self, instance: &mut Instance, mode: Mode) -> Expanded {
        let context = Context {
            root: Root::open(self.dir.path()).unwrap(),
            machine: Machine::new(self.dir.path()),
            config: Default::default(),
            choices: Default::default(),
            deadline: Deadline::after(Duration::from_secs(60)).into(),
            last_deadline: Deadline::after(Duration::ZERO),
            log: slog::Logger::root(slog::Discard, slog::o!()),
            runtime: Default::default(),
        };
        let resolved = async { Ok(resolve(&context, instance, &[], &Distribution::unknown(), mode).await) };
        context.runtime.block_on(resolved).unwrap()
    }
}

#[test]
fn includes_nest_follow_redirects_and_fail_alone() {
    let mut lab = Lab::new();
    let (url, host) = (lab.server.url(), lab.server.host_with_port());
    std::fs::write(lab.dir.path().join("local"), "#cloud-config\nb: 2").unwrap();
    lab.server.mock("GET", "/moved").with_status(302).with_header("location", "/outer").create();
    lab.server.mock("GET", "/gone?key=hunter2").with_status(404).create();
    lab.serve("/outer", &format!("#include {url}/inner\nfile:///local"));
    lab.serve("/inner", "#cloud-config\na: 1");
    let mut instance =
        instance(format!("#include\nhttp://me:hunter2@{host}/gone?key=hunter2\n# x\n{url}/moved"));

    let expanded = lab.resolve(&mut instance, Mode::Online);
    assert_eq!(expanded.merged.to_json(), json!({"a": 1, "b": 2}));
    assert_eq!(
        expanded.only_complaint(),
        format!("user-data:2:1: cannot include {url}/gone: HTTP 404 Not Found")
    );
    lab.server.reset();
    assert_eq!(lab.resolve(&mut instance, Mode::Stored).merged, expanded.merged);
}

#[test]
fn stored_copies_are_kept_refreshed_or_fallen_back_on() {
    let mut lab = Lab::new();
    let url = lab.server.url();
    let mut instance = instance(format!("#include-once\n{url}/once\n#include\n{url}/plain"));
    assert_eq!(lab.resolve(&mut instance, Mode::Offline).missing.len(), 2);
    for round in 1..=2 {
        lab.server.reset();
        lab.serve("/once", &format!("#cloud-config\nonce: {round}"));
        lab.serve("/plain", &format!("#cloud-config\nplain: {round}"));
        assert_eq!(lab.resolve(&mut instance, Mode::Online).clean_json(), json!({"once": 1, "plain": round}));
    }
    lab.server.reset();
    let offline = lab.resolve(&mut instance, Mode::Offline);
    assert_eq!((offline.clean_json(), offline.missing.len()), (json!({"once": 1}), 1));
    let fallen_back = lab.resolve(&mut instance, Mode::Online);
    assert_eq!(fallen_back.clean_json(), json!({"once": 1, "plain": 2}));
    assert!(fallen_back.problems[0].message.ends_with("the stored copy was used"));
}

#[test]
fn loops_and_floods_are_refused() {
    let lab = Lab::new();
    let put = |name: &str, text: &str| std::fs::write(lab.dir.path().join(name), text).unwrap();
    put("loop", "#include\n/loop");
    put("empty", "");
    (0..12).for_each(|n| put(&n.to_string(), &format!("#include\n/{}", n + 1)));
    for (lines, expected) in [
        ("/loop", "file:///loop includes itself"),
        ("/0", "deeper than the limit of 10"),
        (&"/empty\n".repeat(99), "66:1: more than the limit of 64 includes"),
        ("password: hunter2", "not a file, http or https URL"),
    ] {
        let complaint =
            lab.resolve(&mut instance(format!("#include\n{lines}")), Mode::Online).only_complaint();
        assert!(complaint.contains(expected), "{complaint}");
    }
}
