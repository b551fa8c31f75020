//! `ca_certs`: the certificate authorities that the system trusts.

use anyhow::Result;

use super::{Inputs, Keys, Module, Step};
use crate::base::join_lines;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::{Family, Root, Target};

const WORK: Work = Work::new("ca-certs", Frequency::UserData);
const PREFIX: &str = "firstlight-";
const SELECTION: &str = "/etc/ca-certificates.conf";

#[derive(Default)]
pub struct CaCerts {
    trusted: Vec<String>,
    remove_defaults: bool,
}

impl Module for CaCerts {
    const STEPS: &'static [Step] = &[Step::new("ca-certs", Phase::Accounts, 1, plan).modules(&["ca_certs"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let is_pem = |text: &&str| {
            text.contains("-----BEGIN ") && text.contains("CERTIFICATE-----") && !text.contains("PRIVATE KEY")
        };
        let section = keys.section("ca_certs", |keys| {
            let trusted = keys.each("trusted", |keys, name, node| {
                let pem = node.text().filter(is_pem).map(|pem| format!("{}\n", pem.trim()));
                pem.or_else(|| keys.expected(name, node, "a certificate in PEM form, with no private key"))
            });
            Some(Self { trusted, remove_defaults: keys.boolean("remove_defaults").unwrap_or(false) })
        });
        section.unwrap_or_default()
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let certs = &inputs.config().ca_certs;
    if certs.trusted.is_empty() && !certs.remove_defaults {
        return Ok(());
    }
    let family = inputs.distribution.family;
    plan.summary = format!(
        "{} trusted{}",
        certs.trusted.len(),
        if certs.remove_defaults { ", and no others" } else { "" }
    );
    let root = &inputs.context.root;
    let files = [anchors(family).0, SELECTION].map(str::to_owned);
    let work = if certs.remove_defaults { WORK.replacing(Target::Files(files.into())) } else { WORK };
    let keeps_defaults = !certs.remove_defaults || !inputs.engine.changed_by_owner(&WORK).is_empty();
    plan.when_due(work, |_| certs.files(root, family, keeps_defaults));
    inputs.activate(plan, &WORK, |_| certs.tools(family));
    Ok(())
}

/// The folder for added certificates, and the distribution's if it has no file to select them in.
fn anchors(family: Family) -> (&'static str, Option<&'static str>) {
    match family {
        Family::RedHat => ("/etc/pki/ca-trust/source/anchors", Some("/usr/share/pki/ca-trust-source")),
        Family::Suse => ("/etc/pki/trust/anchors", Some("/usr/share/pki/trust")),
        Family::Debian | Family::Other => ("/usr/local/share/ca-certificates", None),
    }
}

impl CaCerts {
    fn files(&self, root: &Root, family: Family, keeps_defaults: bool) -> Result<Vec<Action>> {
        let (anchors, defaults) = anchors(family);
        let paths: Vec<String> =
            (1..=self.trusted.len()).map(|number| format!("{anchors}/{PREFIX}{number}.crt")).collect();
        let earlier = root.list(anchors).into_iter().filter(|name| name.starts_with(PREFIX));
        let stale = earlier.map(|name| format!("{anchors}/{name}")).filter(|path| !paths.contains(path));
        let mut actions: Vec<Action> = stale.map(|path| Action::Remove(path.into())).collect();
        actions.extend(
            paths
                .iter()
                .zip(&self.trusted)
                .map(|(path, pem)| Action::write_unshown(path, pem.as_str(), 0o644)),
        );
        match defaults {
            _ if keeps_defaults => {}
            Some(folder) => {
                let paths = root.list(folder).into_iter().map(|name| format!("{folder}/{name}"));
                let bundles =
                    paths.filter(|path| [".p11-kit", ".crt", ".pem"].iter().any(|end| path.ends_with(end)));
                actions.extend(bundles.map(|path| Action::Remove(path.into())));
            }
            None => actions.push(Action::edit(root, SELECTION, deselect_all)?),
        }
        Ok(actions)
    }

    fn tools(&self, family: Family) -> Vec<Action> {
        match family {
            Family::RedHat => vec![Action::run(&["update-ca-trust"])],
            Family::Debian if self.remove_defaults => vec![
                Action::run(&["update-ca-certificates", "--fresh"]),
                // Or an upgrade of the package would bring new authorities in.
                Action::attempt_with_input(
                    &["debconf-set-selections"],
                    "ca-certificates ca-certificates/trust_new_crts select no\n",
                ),
            ],
            _ => vec![Action::run(&["update-ca-certificates"])],
        }
    }
}

fn deselect_all(selection: &str) -> String {
    let is_selected = |line: &str| !line.trim().is_empty() && !line.starts_with(['#', '!']);
    join_lines(selection.lines().map(|line| format!("{}{line}", if is_selected(line) { "!" } else { "" })))
}
