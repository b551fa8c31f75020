//! The certificate exchange: login keys that the WireServer hands over as X.509 certificates.

#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, BigNumContext, BigNumRef};
use openssl::cms::CmsContentInfo;
use openssl::ec::PointConversionForm;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::{ParsedPkcs12_2, Pkcs12};
use openssl::pkey::{Id, PKey, Private};
use openssl::provider::Provider;
use openssl::rsa::Rsa;
use openssl::x509::extension::SubjectKeyIdentifier;
use openssl::x509::{X509, X509Name};

use crate::base::{text, xml};

const FORMAT: &str = "Pkcs7BlobWithPfxContents";
/// Found in the subject or friendly name of the certificates that the platform adds for itself.
const PLATFORM_NAMES: [&str; 3] = ["TenantEncryptionCert", "Windows Azure", "LinuxTransport"];

/// The throwaway certificate to which the WireServer encrypts its reply.
pub struct Transport {
    key: PKey<Private>,
    /// The value of `x-ms-guest-agent-public-x509-cert`.
    pub header: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The SHA-1 of the certificate, as 40 upper-case hex digits.
    pub fingerprint: String,
    /// The public key as a line of `authorized_keys`.
    pub line: String,
}

impl Transport {
    /// Makes an RSA key, which takes long enough to be worth a thread.
    pub fn generate() -> Result<Self> {
        let generate = || -> Result<Self> {
            let key = PKey::from_rsa(Rsa::generate(2048)?)?;
            Ok(Self { header: STANDARD.encode(self_signed(&key)?.to_der()?), key })
        };
        generate().context("cannot make the transport certificate")
    }

    /// The login keys in a `CertificateFile`: those with these fingerprints or, if none is known,
    /// all that the bundle does not hold for another purpose.
    pub fn open(&self, reply: &[u8], fingerprints: &[String]) -> Result<Vec<Key>> {
        let Some(envelope) = envelope(reply)? else { return Ok(Vec::new()) };
        let bundle = CmsContentInfo::from_der(&envelope)
            .and_then(|envelope| envelope.decrypt_without_cert_check(&self.key))
            .context("cannot decrypt the certificates")?;
        let bundle = unpack(&bundle).context("cannot open the PKCS#12 bundle of certificates")?;
        let all: Vec<X509> = bundle.cert.into_iter().chain(bundle.ca.into_iter().flatten()).collect();
        let mut keys = Vec::new();
        for certificate in &all {
            let fingerprint = text::hex(&certificate.digest(MessageDigest::sha1())?).to_ascii_uppercase();
            let wanted = match fingerprints {
                [] => !has_other_purpose(certificate, &all, bundle.pkey.as_ref()),
                known => known.iter().any(|known| known.eq_ignore_ascii_case(&fingerprint)),
            };
            // A key that SSH cannot use costs only itself: the caller sees its fingerprint unanswered.
            if wanted && let Ok(line) = openssh_line(certificate) {
                keys.push(Key { fingerprint, line });
            }
        }
        Ok(keys)
    }
}

fn self_signed(key: &PKey<Private>) -> Result<X509> {
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, "LinuxTransport")?;
    let name = name.build();
    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*BigNum::from_u32(1)?.to_asn1_integer()?)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(&name)?;
    // Fixed dates, because the clock may not be set yet.
    builder.set_not_before(&*Asn1Time::from_str_x509("20000101000000Z")?)?;
    builder.set_not_after(&*Asn1Time::from_str_x509("21000101000000Z")?)?;
    builder.set_pubkey(key)?;
    // The reply names its recipient by this identifier.
    let identifier = SubjectKeyIdentifier::new().build(&builder.x509v3_context(None, None))?;
    builder.append_extension(identifier)?;
    builder.sign(key, MessageDigest::sha256())?;
    Ok(builder.build())
}

/// The CMS message in a reply, or `None` if there are no certificates.
pub(super) fn envelope(reply: &[u8]) -> Result<Option<Vec<u8>>> {
    xml::read(reply, |file| {
        if file.tag_name().name() != "CertificateFile" {
            bail!("the reply is not a CertificateFile");
        }
        let Some(data) = xml::text(file, "Data") else { return Ok(None) };
        if let Some(format) = xml::text(file, "Format").filter(|format| *format != FORMAT) {
            bail!("the certificates come as {}, and only {FORMAT} is supported", text::quote(format));
        }
        text::decode_base64(data).context("the certificates are not valid base64").map(Some)
    })
}

/// OpenSSL tries both encodings of the empty password. RC2 needs its legacy provider.
fn unpack(bundle: &[u8]) -> Result<ParsedPkcs12_2> {
    static LEGACY: OnceLock<Option<Provider>> = OnceLock::new();
    let bundle = Pkcs12::from_der(bundle)?;
    bundle.parse2("").or_else(|error| {
        match LEGACY.get_or_init(|| Provider::try_load(None, "legacy", true).ok()) {
            Some(_) => Ok(bundle.parse2("")?),
            None => Err(error).context("OpenSSL's legacy provider, which RC2 needs, is not installed"),
        }
    })
}

/// Whether it is the machine's own certificate, an authority above another, or the platform's.
fn has_other_purpose(certificate: &X509, all: &[X509], private: Option<&PKey<Private>>) -> bool {
    let is_paired =
        private.is_some_and(|private| certificate.public_key().is_ok_and(|key| key.public_eq(private)));
    let is_issuer = certificate
        .public_key()
        .is_ok_and(|key| all.iter().any(|other| other != certificate && other.verify(&key).unwrap_or(false)));
    let subject = certificate.subject_name().entries().map(|entry| entry.data().as_slice());
    let is_platform = subject.chain(certificate.alias()).any(|name| {
        // Without NULs, a name in UTF-16 reads as ASCII.
        let name = String::from_utf8_lossy(name).replace('\0', "");
        PLATFORM_NAMES.iter().any(|platform| name.contains(platform))
    });
    is_paired || is_issuer || is_platform
}

fn openssh_line(certificate: &X509) -> Result<String> {
    let key = certificate.public_key()?;
    let (kind, fields) = match key.id() {
        Id::RSA => {
            let rsa = key.rsa()?;
            ("ssh-rsa".to_owned(), vec![mpint(rsa.e()), mpint(rsa.n())])
        }
        Id::EC => {
            let ec = key.ec_key()?;
            let curve = match ec.group().curve_name() {
                Some(Nid::X9_62_PRIME256V1) => "nistp256",
                Some(Nid::SECP384R1) => "nistp384",
                Some(Nid::SECP521R1) => "nistp521",
                _ => bail!("SSH has no such curve"),
            };
            let mut scratch = BigNumContext::new()?;
            let point =
                ec.public_key().to_bytes(ec.group(), PointConversionForm::UNCOMPRESSED, &mut scratch)?;
            (format!("ecdsa-sha2-{curve}"), vec![curve.into(), point])
        }
        Id::ED25519 => ("ssh-ed25519".to_owned(), vec![key.raw_public_key()?]),
        _ => bail!("SSH has no such type of key"),
    };
    let mut blob = Vec::new();
    for field in [kind.as_bytes()].into_iter().chain(fields.iter().map(Vec::as_slice)) {
        blob.extend(u32::try_from(field.len())?.to_be_bytes());
        blob.extend(field);
    }
    Ok(format!("{kind} {}", STANDARD.encode(blob)))
}

/// SSH's integers are signed, so a set top bit needs a zero before it.
fn mpint(number: &BigNumRef) -> Vec<u8> {
    let mut bytes = number.to_vec();
    if bytes.first().is_some_and(|first| first & 0x80 != 0) {
        bytes.insert(0, 0);
    }
    bytes
}
