//! Certificates, against a server with a private CA.

use crate::chami::{Cluster, OpenChami, Shape};
use crate::http::Reply;
use crate::node::{META_DATA, node, serve};
use crate::scratch::{KEY_A, Scratch};
use crate::tls::Holder;

/// A server on 127.0.0.1 with a certificate for `name`, and a node that boots from it.
fn certified(name: &str, authority: &Holder) -> (Scratch, OpenChami) {
    let tls = Holder::new(name, Some(authority)).acceptor();
    let chami = OpenChami::start_at("127.0.0.1:0", Some(tls), Cluster::new(Shape::Current, KEY_A), |_| None);
    let node = node();
    node.boots_from(&chami.url("/cloud-init"));
    (node, chami)
}

pub fn trusting<'a>(node: &'a Scratch, authorities: &[&Holder]) -> &'a Scratch {
    let bundle: Vec<u8> =
        authorities.iter().flat_map(|holder| holder.certificate.to_pem().unwrap()).collect();
    node.configure("ca_file: /etc/site-ca.pem").put("etc/site-ca.pem", bundle)
}

#[test]
fn a_private_ca_serves_for_the_seed_its_includes_and_the_call_home() {
    let authority = Holder::authority();
    let (node, chami) = certified("127.0.0.1", &authority);
    node.runs_itself();
    trusting(&node, &[&Holder::new("Other CA", None), &authority]).apply().clean();
    node.assert_provisioned();
    assert_eq!(chami.calls().len(), 1);
}

#[test]
fn an_untrusted_certificate_is_explained_and_not_retried() {
    let (node, chami) = certified("127.0.0.1", &Holder::authority());
    node.apply().exits(1).says("certificate").says("ca_file");
    trusting(&node, &[&Holder::authority()]).apply().exits(1).says("certificate");
    assert!(chami.server.log().is_empty() && chami.server.connections() <= 8);
}

#[test]
fn a_certificate_for_another_name_is_refused() {
    let authority = Holder::authority();
    let (node, chami) = certified("192.0.2.1", &authority);
    trusting(&node, &[&authority]).apply().exits(1).says("certificate").says("mismatch");
    assert!(chami.server.log().is_empty() && chami.server.connections() <= 4);
}

#[test]
fn a_missing_or_broken_ca_file_is_named() {
    let (node, chami) = certified("127.0.0.1", &Holder::authority());
    node.configure("ca_file: /etc/site-ca.pem").apply().exits(1).says("/etc/site-ca.pem");
    node.put("etc/site-ca.pem", "no certificate").apply().exits(1).says("/etc/site-ca.pem");
    assert!(chami.server.log().is_empty());
}

#[test]
fn no_redirect_leads_from_https_to_http_or_to_a_file() {
    let authority = Holder::authority();
    let (plain, origin) = serve(&[("/meta-data", META_DATA)]);
    for target in [format!("{origin}/meta-data"), "file:///etc/meta-data".into()] {
        let (node, chami) = certified("127.0.0.1", &authority);
        chami.set_fault(move |_| Some(Reply::status(302).header("Location", &target)));
        trusting(&node, &[&authority]).put("etc/meta-data", META_DATA).apply().exits(1).says("redirect");
    }
    assert_eq!(plain.connections(), 0);
}
