//! A private authority, and servers' certificates from it.

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

pub struct Holder {
    key: PKey<Private>,
    pub certificate: X509,
}

impl Holder {
    pub fn authority() -> Self {
        Self::new("Site CA", None)
    }

    /// With an issuer, `name` is the server's name or IP address.
    pub fn new(name: &str, issuer: Option<&Self>) -> Self {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_nid(Nid::COMMONNAME, name).unwrap();
        let subject = subject.build();
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_subject_name(&subject).unwrap();
        builder.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.certificate.subject_name())).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        let extension = match issuer {
            Some(_) if name.ends_with(char::is_alphabetic) => {
                SubjectAlternativeName::new().dns(name).build(&builder.x509v3_context(None, None))
            }
            Some(_) => SubjectAlternativeName::new().ip(name).build(&builder.x509v3_context(None, None)),
            None => BasicConstraints::new().critical().ca().build(),
        };
        builder.append_extension(extension.unwrap()).unwrap();
        builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
        Self { key, certificate: builder.build() }
    }

    pub fn acceptor(&self) -> SslAcceptor {
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        tls.set_certificate(&self.certificate).unwrap();
        tls.set_private_key(&self.key).unwrap();
        tls.build()
    }
}
