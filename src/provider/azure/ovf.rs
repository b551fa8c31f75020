//! `ovf-env.xml` on the provisioning disc.

use roxmltree::Node;

use super::pool;
use crate::base::{Report, Secret, text, xml};

/// What other agents put in place of the password in their stored copy.
const REDACTED: &str = "REDACTED";
const PASSWORDS: [&str; 2] = ["UserPassword", "AdminPassword"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provisioning {
    pub host_name: Option<String>,
    pub computer_name: Option<String>,
    pub user_name: Option<String>,
    pub password: Option<Secret>,
    pub disable_password_authentication: Option<bool>,
    pub custom_data: Option<Secret>,
    pub keys: Vec<Key>,
    /// The type of a pre-provisioned VM, whose disc holds only placeholders.
    pub preprovisioned: Option<pool::Kind>,
    pub guest_proxy_agent: bool,
    pub refuses_guest_agent: bool,
}

/// A login key. At least one field is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The SHA-1 of its certificate, as 40 upper-case hex digits.
    pub fingerprint: Option<String>,
    pub value: Option<String>,
}

/// `None` with an error if the file is malformed, and with none if it is not Azure's:
/// VMware has a file of the same name.
pub fn parse(bytes: &[u8], report: &mut Report) -> Option<Provisioning> {
    xml::read(bytes, |root| Ok(environment(root, report))).unwrap_or_else(|error| {
        match error.downcast::<xml::Malformed>() {
            Ok(malformed) => report.error(malformed.position, malformed.cause),
            Err(error) => report.error(None, error.to_string()),
        };
        None
    })
}

/// The root element as it was written, but with [`REDACTED`] for each password.
pub fn without_password(bytes: &[u8]) -> anyhow::Result<String> {
    xml::read(bytes, |root| {
        let text = root.document().input_text();
        let (mut copy, mut copied) = (String::new(), root.range().start);
        for node in root.descendants().filter(|node| PASSWORDS.contains(&node.tag_name().name())) {
            let (range, element) = (node.range(), &text[node.range()]);
            if let (Some(start), Some(end)) = (element.find('>'), element.rfind('<'))
                && range.start >= copied
                && node.has_children()
            {
                copy.extend([&text[copied..=range.start + start], REDACTED]);
                copied = range.start + end;
            }
        }
        Ok(copy + &text[copied..root.range().end])
    })
}

fn environment(root: Node, report: &mut Report) -> Option<Provisioning> {
    let section = xml::child(root, "ProvisioningSection")?;
    let sets = ["LinuxProvisioningConfigurationSet", "WindowsProvisioningConfigurationSet"];
    let sets: Vec<Node> = sets.iter().filter_map(|name| xml::child(section, name)).collect();
    let field = |names: &[&str]| {
        let mut elements = sets.iter().flat_map(|set| names.iter().filter_map(|name| xml::child(*set, name)));
        elements.find(|element| xml::text(*element, "").is_some())
    };
    let string = |names: &[&str]| Some(xml::text(field(names)?, "")?.to_owned());
    let setting = |name| xml::child(xml::child(root, "PlatformSettingsSection/PlatformSettings")?, name);
    let mut is_set = |name| setting(name).and_then(|element| boolean(element, report)) == Some(true);
    let (preprovisioned, guest_proxy_agent) =
        (is_set("PreprovisionedVm"), is_set("ProvisionGuestProxyAgent"));
    let preprovisioned_type =
        setting("PreprovisionedVMType").and_then(|element| xml::text(element, "")?.parse().ok());
    Some(Provisioning {
        host_name: string(&["HostName"]),
        computer_name: string(&["ComputerName"]),
        user_name: string(&["UserName", "AdminUsername"]),
        password: field(&PASSWORDS)
            .and_then(|element| xml::untrimmed_text(element, ""))
            .filter(|password| password.trim() != REDACTED)
            .map(Secret::new),
        disable_password_authentication: field(&["DisableSshPasswordAuthentication"])
            .and_then(|element| boolean(element, report)),
        custom_data: field(&["CustomData"]).and_then(|element| custom_data(element, report)),
        keys: (sets.iter().filter_map(|set| xml::child(*set, "SSH/PublicKeys")))
            .flat_map(|list| xml::children(list, "PublicKey"))
            .filter_map(|element| key(element, report))
            .collect(),
        // The flag without a type is the older way to say `Running`.
        preprovisioned: preprovisioned_type.or(preprovisioned.then_some(pool::Kind::Running)),
        guest_proxy_agent,
        refuses_guest_agent: setting("ProvisionGuestAgent").and_then(|element| boolean(element, report))
            == Some(false),
    })
}

fn boolean(element: Node, report: &mut Report) -> Option<bool> {
    match xml::text(element, "")?.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => {
            let name = element.tag_name().name();
            report.warn(xml::position(element), format!("{name} is neither true nor false, and is ignored"));
            None
        }
    }
}

fn custom_data(element: Node, report: &mut Report) -> Option<Secret> {
    let decoded = text::decode_base64(xml::text(element, "")?);
    if decoded.is_none() {
        report.error(xml::position(element), "CustomData is not valid base64");
    }
    decoded.map(Secret::new)
}

fn key(element: Node, report: &mut Report) -> Option<Key> {
    let value = xml::text(element, "Value").map(str::to_owned);
    let written = xml::text(element, "Fingerprint");
    let fingerprint = written
        .map(|digits| digits.replace([':', ' '], "").to_ascii_uppercase())
        .filter(|digits| digits.len() == 40 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
    if value.is_some() || fingerprint.is_some() {
        return Some(Key { fingerprint, value });
    }
    if written.is_some() {
        report.warn(xml::position(element), "a PublicKey is skipped: its Fingerprint is not 40 hex digits");
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(system: &str, fields: &str, settings: &str) -> (Provisioning, Vec<String>) {
        let document = format!(
            "<Environment xmlns='http://schemas.dmtf.org/ovf/environment/1' \
             xmlns:wa='http://schemas.microsoft.com/windowsazure' \
             xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><wa:ProvisioningSection>\
             <{system}ProvisioningConfigurationSet xmlns='http://schemas.microsoft.com/windowsazure'>\n{fields}\
             </{system}ProvisioningConfigurationSet></wa:ProvisioningSection><wa:PlatformSettingsSection>\
             <PlatformSettings>{settings}</PlatformSettings></wa:PlatformSettingsSection></Environment>"
        );
        let mut report = Report::new("ovf-env.xml");
        let provisioning = parse(document.as_bytes(), &mut report).unwrap();
        (provisioning, report.problems().iter().map(ToString::to_string).collect())
    }

    #[test]
    fn the_linux_set_is_read() {
        let fields = format!(
            "<HostName> web </HostName><UserName>ann</UserName><UserPassword> p&amp;w </UserPassword>\
             <DisableSshPasswordAuthentication>False</DisableSshPasswordAuthentication>\
             <CustomData>aGVs\n bG8=</CustomData><SSH><PublicKeys>\
             <PublicKey><Fingerprint>{0}</Fingerprint><Path>/etc/shadow</Path><Value/></PublicKey>\
             <PublicKey><Value>ssh-rsa AAAA</Value></PublicKey></PublicKeys>\
             <KeyPairs><KeyPair><Fingerprint>{0}</Fingerprint></KeyPair></KeyPairs></SSH>",
            "ab".repeat(20)
        );
        let expected = Provisioning {
            host_name: Some("web".into()),
            user_name: Some("ann".into()),
            password: Some(Secret::new(" p&w ")),
            disable_password_authentication: Some(false),
            custom_data: Some(Secret::new("hello")),
            keys: vec![
                Key { fingerprint: Some("AB".repeat(20)), value: None },
                Key { fingerprint: None, value: Some("ssh-rsa AAAA".into()) },
            ],
            guest_proxy_agent: true,
            ..Provisioning::default()
        };
        let settings = "<ProvisionGuestProxyAgent>true</ProvisionGuestProxyAgent>";
        assert_eq!(read("Linux", &fields, settings), (expected, vec![]));
    }

    #[test]
    fn the_windows_set_is_read() {
        let fields = "<ComputerName>hub</ComputerName><AdminUsername>ann</AdminUsername>\
                      <AdminPassword>pw</AdminPassword>";
        let expected = Provisioning {
            computer_name: Some("hub".into()),
            user_name: Some("ann".into()),
            password: Some(Secret::new("pw")),
            ..Provisioning::default()
        };
        assert_eq!(read("Windows", fields, ""), (expected, vec![]));
    }

    #[test]
    fn nil_empty_and_redacted_fields_are_unset() {
        let fields = "<HostName i:nil='true'/><UserPassword>REDACTED</UserPassword><CustomData/>";
        let settings =
            "<PreprovisionedVm>false</PreprovisionedVm><PreprovisionedVMType>None</PreprovisionedVMType>";
        assert_eq!(read("Linux", fields, settings), (Provisioning::default(), vec![]));
    }

    #[test]
    fn either_setting_marks_a_preprovisioned_vm() {
        let kind = |settings| read("Linux", "", settings).0.preprovisioned.unwrap();
        assert_eq!(kind("<PreprovisionedVm>true</PreprovisionedVm>"), pool::Kind::Running);
        assert_eq!(kind("<PreprovisionedVMType>Savable</PreprovisionedVMType>"), pool::Kind::Savable);
    }

    #[test]
    fn a_bad_field_costs_only_itself() {
        let fields = "<CustomData>hunter2!</CustomData><HostName>web</HostName>\n\
                      <SSH><PublicKeys><PublicKey><Fingerprint>12</Fingerprint></PublicKey></PublicKeys></SSH>";
        let (provisioning, problems) = read("Linux", fields, "");
        assert_eq!(provisioning, Provisioning { host_name: Some("web".into()), ..Provisioning::default() });
        assert_eq!(
            problems,
            [
                "ovf-env.xml:2:1: CustomData is not valid base64",
                "ovf-env.xml:3:18: a PublicKey is skipped: its Fingerprint is not 40 hex digits"
            ]
        );
    }

    #[test]
    fn a_foreign_file_is_no_problem_but_a_broken_one_is() {
        let mut report = Report::new("ovf-env.xml");
        assert_eq!(parse(b"<Environment><PropertySection/></Environment>", &mut report), None);
        assert_eq!(report.problems(), []);
        assert_eq!(parse(b"<Environment>", &mut report), None);
        assert_eq!(report.problems()[0].to_string(), "ovf-env.xml:1:14: malformed XML: it is cut short");
    }
}
