//! The fabric's side of the certificate exchange. Its bundle holds the platform's own certificate with
//! its private key, then [`stranger`]'s, then [`owner`]'s.

use std::sync::LazyLock;

use openssl::asn1::Asn1Time;
use openssl::base64::{decode_block, encode_block};
use openssl::bn::BigNumRef;
use openssl::cms::{CMSOptions, CmsContentInfo};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::stack::Stack;
use openssl::symm::Cipher;
use openssl::x509::{X509, X509Name};

use super::Request;

pub struct Holder {
    key: PKey<Private>,
    certificate: X509,
}

static HOLDERS: LazyLock<[Holder; 3]> =
    LazyLock::new(|| ["TenantEncryptionCert", "stranger", "owner"].map(Holder::new));

/// A certificate in the bundle that no disc names.
pub fn stranger() -> &'static Holder {
    &HOLDERS[1]
}

pub fn owner() -> &'static Holder {
    &HOLDERS[2]
}

impl Holder {
    fn new(common_name: &str) -> Self {
        let key = PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap();
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_nid(Nid::COMMONNAME, common_name).unwrap();
        let name = name.build();
        let mut builder = X509::builder().unwrap();
        builder.set_subject_name(&name).unwrap();
        builder.set_issuer_name(&name).unwrap();
        builder.set_not_before(&Asn1Time::days_from_now(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.sign(&key, MessageDigest::sha256()).unwrap();
        Self { key, certificate: builder.build() }
    }

    pub fn fingerprint(&self) -> String {
        self.certificate
            .digest(MessageDigest::sha1())
            .unwrap()
            .iter()
            .map(|byte| format!("{byte:02X}"))
            .collect()
    }

    /// `ssh-rsa BASE64`.
    pub fn ssh_key(&self) -> String {
        let rsa = self.key.rsa().unwrap();
        let signed = |number: &BigNumRef| number.to_vec_padded(number.num_bits() / 8 + 1).unwrap();
        let fields = [b"ssh-rsa".to_vec(), signed(rsa.e()), signed(rsa.n())];
        let blob = fields.map(|field| [&(field.len() as u32).to_be_bytes()[..], &field].concat()).concat();
        format!("ssh-rsa {}", encode_block(&blob))
    }
}

/// The bundle, encrypted for the request's transport certificate, as wrapped base64.
pub(super) fn envelope(request: &Request) -> Option<String> {
    let transport = decode_block(request.header("x-ms-guest-agent-public-x509-cert")?).ok()?;
    let mut recipients = Stack::new().unwrap();
    recipients.push(X509::from_der(&transport).ok()?).unwrap();
    let cipher = match request.header("x-ms-cipher-name") {
        None | Some("AES128_CBC") => Cipher::aes_128_cbc(),
        Some("DES_EDE3_CBC") => Cipher::des_ede3_cbc(),
        Some(_) => return None,
    };
    // Fails unless the certificate has a subject key identifier, by which Azure names the recipient.
    let options = CMSOptions::BINARY | CMSOptions::USE_KEYID;
    let message = CmsContentInfo::encrypt(&recipients, &bundle(), cipher, options).ok()?.to_der().unwrap();
    Some(message.chunks(48).map(|line| encode_block(line) + "\n").collect())
}

fn bundle() -> Vec<u8> {
    let [platform, users @ ..] = &*HOLDERS;
    let mut others = Stack::new().unwrap();
    users.iter().for_each(|user| others.push(user.certificate.clone()).unwrap());
    let mut builder = Pkcs12::builder();
    builder.pkey(&platform.key).cert(&platform.certificate).ca(others).mac_md(MessageDigest::sha1());
    builder.key_algorithm(Nid::PBE_WITHSHA1AND3_KEY_TRIPLEDES_CBC);
    builder.cert_algorithm(Nid::PBE_WITHSHA1AND3_KEY_TRIPLEDES_CBC);
    builder.build2("").unwrap().to_der().unwrap()
}
