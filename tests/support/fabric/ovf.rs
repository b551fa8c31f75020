//! Builds the provisioning disc's `ovf-env.xml`.

use openssl::base64::encode_block;

pub struct Ovf {
    set: &'static str,
    settings: String,
    keys: String,
    platform: String,
}

impl Ovf {
    pub fn linux(hostname: &str, user: &str) -> Self {
        Self::new("LinuxProvisioningConfigurationSet").with("HostName", hostname).with("UserName", user)
    }

    /// The configuration set that a Stack has been seen to give.
    pub fn windows(hostname: &str, user: &str) -> Self {
        Self::new("WindowsProvisioningConfigurationSet")
            .with("ComputerName", hostname)
            .with("AdminUsername", user)
    }

    fn new(set: &'static str) -> Self {
        Self { set, settings: String::new(), keys: String::new(), platform: String::new() }
    }

    /// Adds an element to the configuration set.
    pub fn with(mut self, name: &str, text: &str) -> Self {
        self.settings += &element(name, text);
        self
    }

    /// Adds an element to the platform settings.
    pub fn platform(mut self, name: &str, text: &str) -> Self {
        self.platform += &element(name, text);
        self
    }

    pub fn custom_data(self, data: &str) -> Self {
        let lines: Vec<_> = data.as_bytes().chunks(12).map(encode_block).collect();
        self.with("CustomData", &lines.join("\n  "))
    }

    pub fn key(self, line: &str) -> Self {
        self.public_key(&"AB".repeat(20), &element("Value", line))
    }

    /// A key that only the certificate exchange gives.
    pub fn fingerprint(self, fingerprint: &str) -> Self {
        self.public_key(fingerprint, "")
    }

    fn public_key(mut self, fingerprint: &str, value: &str) -> Self {
        let (fingerprint, path) = (element("Fingerprint", fingerprint), element("Path", "/etc/not-here"));
        self.keys += &format!("<PublicKey>{fingerprint}{path}{value}</PublicKey>");
        self
    }

    pub fn xml(&self) -> String {
        let Self { set, settings, keys, platform } = self;
        let ssh = if keys.is_empty() {
            String::new()
        } else {
            format!("<SSH><PublicKeys>{keys}</PublicKeys></SSH>")
        };
        format!(
            r#"<?xml version="1.0" encoding="utf-8"?>
<Environment xmlns="http://schemas.dmtf.org/ovf/environment/1"
    xmlns:wa="http://schemas.microsoft.com/windowsazure" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
  <wa:ProvisioningSection><wa:Version>1.0</wa:Version>
    <{set} xmlns="http://schemas.microsoft.com/windowsazure">
      <ConfigurationSetType>{kind}</ConfigurationSetType>{settings}{ssh}
    </{set}>
  </wa:ProvisioningSection>
  <wa:PlatformSettingsSection><wa:Version>1.0</wa:Version>
    <PlatformSettings xmlns="http://schemas.microsoft.com/windowsazure">
      <GuestAgentPackageName i:nil="true"/>{platform}
    </PlatformSettings>
  </wa:PlatformSettingsSection>
</Environment>
"#,
            kind = set.trim_end_matches("Set"),
        )
    }
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", text.replace('&', "&amp;").replace('<', "&lt;"))
}
