//! The keys under `apt`, and their older spellings at the top level.

use super::{Apt, Key, Mirror, Source};
use crate::base::Node;
use crate::steps::idle::Idle;
use crate::steps::reader::{is_file_name, word};
use crate::steps::{Keys, line};
use crate::system::openpgp;
use crate::transport::download;

const SOURCES: &str = "/etc/apt/sources.list.d";
/// Each key, its older spelling, and the scheme that it is for.
const PROXIES: [(&str, &str, &str); 4] = [
    ("proxy", "apt_proxy", "http"),
    ("http_proxy", "apt_http_proxy", "http"),
    ("ftp_proxy", "apt_ftp_proxy", "ftp"),
    ("https_proxy", "apt_https_proxy", "https"),
];

pub fn all(keys: &mut Keys<'_>) -> Apt {
    let mut apt = Apt {
        sources: sources(keys, "apt_sources"),
        primary: mirror(keys, ["apt_mirror", "apt_mirror_search", "apt_mirror_search_dns"]),
        proxies: PROXIES.into_iter().filter_map(|(_, old, scheme)| proxy(keys, old, scheme)).collect(),
        keeps_sources_list: keys.boolean("apt_preserve_sources_list") == Some(true),
        sources_list: text(keys, "apt_custom_sources_list"),
        pipeline_depth: keys
            .optional("apt_pipelining", "`os`, false or a number up to 5", pipeline_depth)
            .flatten(),
        ..Apt::default()
    };
    keys.section("apt", |keys| {
        apt.sources.extend(sources(keys, "sources"));
        apt.primary = for_this_architecture(keys, "primary").or(apt.primary.take());
        apt.security = for_this_architecture(keys, "security");
        apt.proxies.extend(PROXIES.into_iter().filter_map(|(key, _, scheme)| proxy(keys, key, scheme)));
        apt.keeps_sources_list = keys.boolean("preserve_sources_list").unwrap_or(apt.keeps_sources_list);
        apt.has_mirror_lists = keys.boolean("generate_mirrorlists") == Some(true);
        apt.sources_list = text(keys, "sources_list").or(apt.sources_list.take());
        apt.disabled_suites = keys.words("disable_suites");
        apt.conf = text(keys, "conf");
        let mut selections = keys.members("debconf_selections", |keys, path, name, node| {
            Some((
                name,
                format!("{}\n", node.text().or_else(|| keys.expected(path, node, "text"))?.trim_end()),
            ))
        });
        selections.sort();
        apt.debconf = selections.into_iter().map(|(_, lines)| lines).collect();
        keys.ignore_idle(&[("add_apt_repo_match", Idle::OneOf(&[r"^[\w-]+:\w"]))]);
        Some(())
    });
    apt
}

fn text(keys: &mut Keys<'_>, key: &'static str) -> Option<String> {
    keys.text(key).filter(|text| !text.trim().is_empty()).map(|text| format!("{}\n", text.trim_end()))
}

fn pipeline_depth(node: &Node) -> Option<Option<u8>> {
    match line(node)?.to_ascii_lowercase().as_str() {
        "os" | "none" | "unchanged" => Some(None),
        _ if node.boolean() == Some(false) => Some(Some(0)),
        depth => depth.parse().ok().filter(|depth| *depth <= 5).map(Some),
    }
}

/// A URL that stays one word in a list of sources, and one string in apt.conf.
fn url(node: &Node) -> Option<String> {
    word(node).filter(|url| !url.contains(['"', ';']))
}

fn proxy(keys: &mut Keys<'_>, key: &'static str, scheme: &'static str) -> Option<(&'static str, String)> {
    Some((scheme, keys.optional(key, "a URL", url)?))
}

fn for_this_architecture(keys: &mut Keys<'_>, key: &'static str) -> Option<Mirror> {
    let mut mirrors = keys.each(key, |keys, name, node| {
        keys.within(name, node, |keys| {
            let (arches, key) = (keys.words("arches"), signing_key(keys));
            Some((
                arches,
                Mirror { key: key?, ..mirror(keys, ["uri", "search", "search_dns"]).unwrap_or_default() },
            ))
        })
    });
    let place = |wanted: &str| mirrors.iter().position(|(arches, _)| arches.iter().any(|it| it == wanted));
    Some(mirrors.swap_remove(place(super::architecture()).or(place("default"))?).1)
}

fn mirror(keys: &mut Keys<'_>, [uri, search, search_dns]: [&'static str; 3]) -> Option<Mirror> {
    let given = keys.optional(uri, "a URL", url);
    let others =
        keys.each(search, |keys, name, node| url(node).or_else(|| keys.expected(name, node, "a URL")));
    let searches_dns = keys.boolean(search_dns) == Some(true) && given.is_none();
    let urls = given.map_or(others, |given| vec![given]);
    (searches_dns || !urls.is_empty()).then_some(Mirror { urls, searches_dns, key: None })
}

/// `None` if there is a key and it is unusable.
fn signing_key(keys: &mut Keys<'_>) -> Option<Option<Key>> {
    let server = keys.optional("keyserver", "a host or a URL", |node| key_server(&word(node)?));
    let server = server.unwrap_or("https://keyserver.ubuntu.com".into());
    let id = keys.optional("keyid", "a key's id or fingerprint, in hex", |node| {
        let id = line(node)?.replace(' ', "").trim_start_matches("0x").to_owned();
        ([8, 16, 40, 64].contains(&id.len()) && id.chars().all(|c| c.is_ascii_hexdigit())).then_some(id)
    });
    if keys.filled("key").is_some() {
        let key = keys.value("key", "an OpenPGP public key block", |node| openpgp::dearmour(node.text()?));
        return key.map(|key| Some(Key::Given(key)));
    }
    let fetched = |id: String| Key::Fetched {
        url: format!("{server}/pks/lookup?op=get&options=mr&search=0x{id}"),
        id: Some(id),
    };
    if keys.filled("keyid").is_some() { id.map(fetched).map(Some) } else { Some(None) }
}

/// As gpg reads it: HKP is HTTP on a port of its own. Ubuntu's server is asked over HTTPS, which more networks allow.
fn key_server(text: &str) -> Option<String> {
    let (scheme, host) =
        text.trim_end_matches('/').split_once("://").unwrap_or(("hkp", text.trim_end_matches('/')));
    let url = match scheme {
        "hkp" if host == "keyserver.ubuntu.com" => format!("https://{host}"),
        "hkp" if host.rsplit(']').next()?.contains(':') => format!("http://{host}"),
        "hkp" => format!("http://{host}:11371"),
        "hkps" | "https" => format!("https://{host}"),
        "http" => format!("http://{host}"),
        _ => return None,
    };
    download::parse(&url).is_ok().then_some(url)
}

/// A mapping from file names, or the older list.
fn sources(keys: &mut Keys<'_>, key: &'static str) -> Vec<Source> {
    if keys.take(key).is_some_and(|node| node.list().is_some()) {
        keys.each(key, |keys, path, node| source(keys, path, "cloud_config_sources.list", node))
    } else {
        keys.members(key, source)
    }
}

fn source(keys: &mut Keys<'_>, path: &str, name: &str, node: &Node) -> Option<Source> {
    keys.within(path, node, |keys| {
        let (text, key, appends) =
            (text(keys, "source"), signing_key(keys), keys.boolean("append") != Some(false));
        let file = keys.line("filename").unwrap_or_else(|| name.to_owned());
        let (folder, name) =
            file.rsplit_once('/').filter(|_| file.starts_with('/')).unwrap_or((SOURCES, &file));
        if !is_file_name(name) || folder.split('/').any(|part| part == "..") {
            return keys.expected("filename", node, "a file's name or an absolute path");
        }
        Some(Source { folder: folder.into(), name: name.into(), text, key: key?, appends })
    })
}
