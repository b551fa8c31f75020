//! Tells WALinuxAgent, which runs extensions, that the machine is provisioned.
//!
//! Without these files it provisions again, or waits for cloud-init and then reports a failure.

use anyhow::{Context as _, Result};

use super::disc::Disc;
use super::ovf;
use crate::base::{Report, xml};
use crate::config::Context;
use crate::instance::Instance;
use crate::system::{Writer, selinux};

const PROGRAMS: [&str; 2] = ["/usr/sbin/waagent", "/usr/bin/waagent"];
const FOLDER: &str = "/var/lib/waagent";

/// Says which files it wrote.
pub fn hand_over(
    Context { root, machine, .. }: &Context,
    disc: Option<&Disc>,
    instance: &Instance,
) -> Result<String> {
    if !PROGRAMS.iter().any(|program| root.exists(program)) {
        return Ok(String::new());
    }
    let lacks = |name: &str| !root.exists(format!("{FOLDER}/{name}"));
    let environment = match disc {
        Some(disc) => Some(ovf::without_password(disc.bytes.expose())?),
        None => lacks("ovf-env.xml").then(|| least_environment(instance)),
    };
    let files = [
        ("ovf-env.xml", environment),
        // Once the next file exists, the agent does not look this up itself.
        ("disable_agent", disc.is_some_and(|disc| disc.settings.refuses_guest_agent).then(String::new)),
        // Another machine's id stays: that is how the agent knows to clear its state.
        ("provisioned", lacks("provisioned").then(|| machine.dmi("product_uuid").unwrap_or_default())),
    ];
    let (mut writer, mut written) = (Writer::new(root), Vec::new());
    // The switch that came with the image's own disc is not this VM's.
    let stored = ovf::parse(root.text(&format!("{FOLDER}/ovf-env.xml")).as_bytes(), &mut Report::new(""));
    if disc.is_some_and(|disc| !disc.settings.refuses_guest_agent)
        && stored.is_some_and(|it| it.refuses_guest_agent)
    {
        writer
            .remove(format!("{FOLDER}/disable_agent"))
            .context("cannot remove the agent's `disable_agent`")?;
    }
    for (name, text) in files {
        let Some(text) = text else { continue };
        let path = format!("{FOLDER}/{name}");
        let outcome = writer
            .directory(FOLDER, 0o700, None)
            .and_then(|_| writer.write(&path, text.as_bytes(), 0o600, None));
        if outcome.with_context(|| format!("cannot write {path}"))? {
            written.push(path);
        }
    }
    selinux::relabel(root, &writer.take_touched())?;
    Ok(written.join(", "))
}

/// What the agent's parser demands.
fn least_environment(instance: &Instance) -> String {
    let host = xml::escape(instance.hostname.as_ref().map_or("localhost", |name| name.as_str()));
    // `waagent -deprovision+user` deletes this account, so a guess must not name a real one.
    let user = xml::escape(instance.admin_user.as_ref().map_or("no-admin-user", |name| name.as_str()));
    format!(
        r#"<o:Environment xmlns:o="http://schemas.dmtf.org/ovf/environment/1" xmlns="http://schemas.microsoft.com/windowsazure">
<ProvisioningSection><Version>1.0</Version>
<LinuxProvisioningConfigurationSet><HostName>{host}</HostName><UserName>{user}</UserName></LinuxProvisioningConfigurationSet>
</ProvisioningSection>
<PlatformSettingsSection><PlatformSettings><ProvisionGuestAgent>true</ProvisionGuestAgent></PlatformSettings></PlatformSettingsSection>
</o:Environment>
"#
    )
}
