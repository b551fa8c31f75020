//! The distribution's own sources: `primary`, `security`, `sources_list` and `disable_suites`.

use anyhow::{Context, Result, ensure};

use super::sources::{TRUSTED, is_deb822};
use super::{Apt, Key, Mirror, WORK, architecture, write};
use crate::base::text::fill_in;
use crate::base::{Severity, join_lines};
use crate::plan::{Action, Plan};
use crate::steps::Inputs;

const ONE_LINE_FILE: &str = "/etc/apt/sources.list";
const LISTS: &str = "/etc/apt/mirrors";

pub struct Mirrors {
    /// `debian` or `ubuntu`.
    distribution: &'static str,
    release: Option<String>,
    /// The URLs to try, for the archive and for its security updates.
    urls: [Vec<String>; 2],
}

impl Mirrors {
    pub fn of(inputs: &Inputs<'_>) -> Self {
        let system = inputs.distribution;
        let is_ubuntu = system.id == "ubuntu" || system.field("UBUNTU_CODENAME").is_some();
        let distribution = if is_ubuntu { "ubuntu" } else { "debian" };
        let usual = match (is_ubuntu, architecture()) {
            (false, _) => ["http://deb.debian.org/debian", "http://deb.debian.org/debian-security"],
            (_, "amd64" | "i386") => {
                ["http://archive.ubuntu.com/ubuntu", "http://security.ubuntu.com/ubuntu"]
            }
            _ => ["http://ports.ubuntu.com/ubuntu-ports"; 2],
        };
        let names = inputs.config().names.resolve(inputs.instance.hostname.as_ref());
        let domain = names.and_then(|(_, full)| full.as_str().find('.').map(|dot| &full.as_str()[dot..]));
        let given = |mirror: &Option<Mirror>, host: &str, usual: &str| {
            let mirror = mirror.as_ref().filter(|mirror| mirror.searches_dns || !mirror.urls.is_empty())?;
            let domains = domain.into_iter().chain([".localdomain", ""]).filter(|_| mirror.searches_dns);
            let mut urls = mirror.urls.clone();
            urls.extend(domains.map(|domain| format!("http://{distribution}-{host}{domain}/{distribution}")));
            urls.extend(mirror.searches_dns.then(|| usual.to_owned()));
            Some(urls)
        };
        let apt = &inputs.config().apt;
        let primary = given(&apt.primary, "mirror", usual[0]);
        let security = given(&apt.security, "security-mirror", usual[1]).or(primary.clone());
        let urls = [primary.unwrap_or(vec![usual[0].into()]), security.unwrap_or(vec![usual[1].into()])];
        Self { distribution, release: system.codename().map(str::to_owned), urls }
    }

    fn list_files(&self) -> [String; 2] {
        ["", "-security"].map(|part| format!("{LISTS}/{}{part}.list", self.distribution))
    }

    /// Of several, apt itself takes the first that answers.
    fn uris(&self) -> [String; 2] {
        [0, 1].map(|at| match &self.urls[at][..] {
            [only] => only.clone(),
            _ => format!("mirror+file:{}", self.list_files()[at]),
        })
    }

    pub fn fill_in(&self, text: &str) -> Result<String> {
        let [primary, security] = self.uris();
        let text = fill_in(text, &[("mirror", &primary), ("primary", &primary), ("security", &security)]);
        let with = |release: &str| fill_in(&text, &[("release", release), ("codename", release)]);
        let release = self.release.as_deref().or((with("") == text).then_some(""));
        Ok(with(release.context("`$RELEASE` is not known: /etc/os-release has no VERSION_CODENAME")?))
    }

    pub fn plan(&self, inputs: &Inputs<'_>, plan: &mut Plan) {
        let apt = &inputs.config().apt;
        if !apt.changes_mirrors() {
            return;
        }
        self.plan_keys(inputs, plan);
        plan.when_due(WORK.of("mirrors"), |plan| {
            plan.mention("mirrors");
            let has_mirror = apt.primary.is_some() || apt.security.is_some();
            let lists = self.list_files().into_iter().zip(&self.urls);
            let lists = lists.filter(|(_, urls)| urls.len() > 1 || (apt.has_mirror_lists && has_mirror));
            let ranked = |urls: &[String]| match urls {
                [only] => format!("{only}\n"),
                _ => join_lines(urls.iter().zip(1..).map(|(url, rank)| format!("{url}\tpriority:{rank}"))),
            };
            let mut actions: Vec<Action> = lists.map(|(path, urls)| write(&path, ranked(urls))).collect();
            let only_changes_lists = apt.has_mirror_lists && apt.sources_list.is_none();
            if !apt.keeps_sources_list {
                actions.extend(self.sources_list(inputs, apt, has_mirror && !only_changes_lists)?);
            } else if !only_changes_lists {
                plan.warn("`apt`", "the distribution's sources stay, as `preserve_sources_list` says")
                    .severity = Severity::Note;
            }
            Ok(actions)
        });
    }

    /// Those that are given, or in the final stage those that take a download.
    pub fn plan_keys(&self, inputs: &Inputs<'_>, plan: &mut Plan) {
        let apt = &inputs.config().apt;
        for (name, mirror) in [("primary", &apt.primary), ("security", &apt.security)] {
            let key = mirror.as_ref().and_then(|mirror| mirror.key.as_ref());
            if let Some(key) =
                key.filter(|key| matches!(key, Key::Fetched { .. }) == inputs.engine.phase.is_final())
            {
                plan.when_due(WORK.of(name), |plan| {
                    plan.mention(format!("the {name} mirror's key"));
                    Ok(vec![key.write_to(&format!("{TRUSTED}/{name}.gpg"))])
                });
            }
        }
    }

    fn sources_list(&self, inputs: &Inputs<'_>, apt: &Apt, has_other_mirror: bool) -> Result<Vec<Action>> {
        let root = &inputs.context.root;
        let deb822_file = format!("{ONE_LINE_FILE}.d/{}.sources", self.distribution);
        let suite = |name: &String| match name.as_str() {
            "release" => self.fill_in("$RELEASE"),
            "updates" | "backports" | "security" | "proposed" => self.fill_in(&format!("$RELEASE-{name}")),
            other => self.fill_in(other),
        };
        let disabled = apt.disabled_suites.iter().map(suite).collect::<Result<Vec<_>>>()?;
        let template = match &apt.sources_list {
            Some(text) => join_lines(text.lines().filter(|line| !line.starts_with("## template:"))),
            None if has_other_mirror => self.usual_sources(root.exists(&deb822_file)),
            None => {
                let files = [ONE_LINE_FILE, &deb822_file]
                    .into_iter()
                    .filter(|path| root.exists(path) && !disabled.is_empty());
                return files
                    .map(|path| Action::edit(root, path, |old| without_suites(old, &disabled)))
                    .collect();
            }
        };
        let text = without_suites(&self.fill_in(&template)?, &disabled);
        ensure!(
            !text.contains("{{") && !text.contains("{%"),
            "`sources_list` was not written: it takes `$MIRROR`, `$SECURITY` and `$RELEASE`, and no other Jinja"
        );
        let (path, other) =
            if is_deb822(&text) { (&*deb822_file, ONE_LINE_FILE) } else { (ONE_LINE_FILE, &*deb822_file) };
        let retire = root
            .exists(other)
            .then(|| Action::write(other, format!("# The sources are in {path}.\n"), 0o644));
        Ok([write(path, text)].into_iter().chain(retire).collect())
    }

    fn usual_sources(&self, as_deb822: bool) -> String {
        let components =
            if self.distribution == "ubuntu" { "main universe restricted multiverse" } else { "main" };
        let archives = [
            ("$PRIMARY", "$RELEASE $RELEASE-updates $RELEASE-backports"),
            ("$SECURITY", "$RELEASE-security"),
        ];
        let each = archives.map(|(uri, suites)| match as_deb822 {
            true => format!("Types: deb\nURIs: {uri}\nSuites: {suites}\nComponents: {components}\n"),
            false => join_lines(suites.split(' ').map(|suite| format!("deb {uri} {suite} {components}"))),
        });
        each.join("\n")
    }
}

fn without_suites(sources: &str, disabled: &[String]) -> String {
    let is_disabled = |suite: &str| disabled.iter().any(|it| it == suite);
    if !is_deb822(sources) {
        let has_one = |line: &str| {
            // Options in brackets come between the type and the URI.
            let rest = line
                .split_once(']')
                .map(|(_, rest)| rest)
                .or(line.trim().split_once(' ').map(|(_, rest)| rest));
            !line.starts_with('#')
                && rest.and_then(|rest| rest.split_whitespace().nth(1)).is_some_and(is_disabled)
        };
        return join_lines(
            sources.lines().map(|line| format!("{}{line}", if has_one(line) { "# " } else { "" })),
        );
    }
    join_lines(sources.lines().map(|line| {
        let Some(suites) = line.strip_prefix("Suites:") else { return line.to_owned() };
        let kept: Vec<&str> = suites.split_whitespace().filter(|suite| !is_disabled(suite)).collect();
        if kept.is_empty() { format!("{line}\nEnabled: no") } else { format!("Suites: {}", kept.join(" ")) }
    }))
}
