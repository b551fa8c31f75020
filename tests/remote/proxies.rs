//! The proxy variables: honoured for what user-data names, and never for metadata.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use crate::http::{Reply, Server};
use crate::https::trusting;
use crate::namespace::{in_namespace, ip};
use crate::node::{META_DATA, PATIENT, node, serve, targets};
use crate::scratch::{KEY_A, Ran, Scratch};
use crate::tls::Holder;

fn apply(node: &Scratch, variables: &[(&str, &str)]) -> Ran {
    Ran::of(node.command().args(["apply", PATIENT]).envs(variables.iter().copied()))
}

#[test]
fn includes_sources_and_key_imports_go_through_the_proxy_unless_exempt() {
    in_namespace(|| {
        let (direct, exempt) = serve(&[("/near", "near")]);
        let included = format!(
            "#cloud-config\nssh_import_id: ['gh:ann']\nwrite_files:
- {{path: /far, source: {{uri: 'http://files.example/far'}}}}\n- {{path: /near, source: {{uri: '{exempt}/near'}}}}"
        );
        let (proxy, origin) = serve(&[
            ("http://data.example/more", &included),
            ("http://files.example/far", "far"),
            ("http://git.example/ann.keys", KEY_A),
        ]);
        let node = node();
        node.configure("github_url: http://git.example").has_user_data("#include\nhttp://data.example/more");
        let with_password = origin.replace("//", "//me:hunter2@");
        apply(&node, &[("http_proxy", &with_password), ("NO_PROXY", "127.0.0.1")]).clean().hides("hunter2");
        assert_eq!((node.read("far"), node.read("near")), ("far".into(), "near".into()));
        assert!(node.read("root/.ssh/authorized_keys").contains(KEY_A));
        assert_eq!((proxy.log().len(), direct.log().len()), (3, 1));
        assert_eq!(proxy.log()[0].request.header("proxy-authorization"), Some("Basic bWU6aHVudGVyMg=="));
    });
}

#[test]
fn neither_a_seeds_server_nor_a_metadata_address_is_asked_through_it() {
    in_namespace(|| {
        ip("address add 169.254.169.254/32 dev lo");
        let metadata = Server::start(&["169.254.169.254:80"], |_| Reply::ok("#cloud-config\nlocale: false"));
        let user_data = "#include\nhttp://127.0.0.1:81/group\nhttp://169.254.169.254/more";
        let seed = Server::start(&["127.0.0.1:81"], move |request| match request.path() {
            "/meta-data" => Reply::ok(META_DATA),
            "/user-data" => Reply::ok(user_data),
            "/group" => Reply::ok("#cloud-config\nhostname: grouped"),
            _ => Reply::status(404),
        });
        let (proxy, origin) = serve(&[]);
        let node = node();
        apply(node.boots_from("http://127.0.0.1:81/"), &[("http_proxy", &origin), ("ALL_PROXY", &origin)])
            .clean();
        assert!(proxy.log().is_empty() && targets(&seed).contains(&"/group".into()));
        assert_eq!(targets(&metadata), ["/more"]);
    });
}

#[test]
fn https_is_tunnelled_and_still_verified() {
    in_namespace(|| {
        let authority = Holder::authority();
        let tls = Holder::new("192.0.2.7", Some(&authority)).acceptor();
        let server = Server::start_with(&["127.0.0.1:0"], Some(tls), |_| Reply::ok("secure"));
        let (proxy, (asked, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let (origin, far_end) = (format!("http://{}", proxy.local_addr().unwrap()), server.address());
        thread::spawn(move || {
            for mut client in proxy.incoming().flatten() {
                let head =
                    BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                asked.send(head.collect::<Vec<_>>()).unwrap();
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                let server = TcpStream::connect(far_end).unwrap();
                for (mut from, mut to) in
                    [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    thread::spawn(move || io::copy(&mut from, &mut to));
                }
            }
        });
        let node = node();
        node.has_cloud_config("write_files: [{path: /file, source: {uri: 'https://192.0.2.7/file'}}]");
        apply(&node, &[("https_proxy", &origin)]).exits(1).says("not trusted");
        apply(trusting(&node, &[&authority]), &[("https_proxy", &origin)]).clean();
        assert_eq!(node.read("file"), "secure");
        assert_eq!(heads.recv().unwrap()[0], "CONNECT 192.0.2.7:443 HTTP/1.1");
    });
}
