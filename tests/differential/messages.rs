//! A MIME message gives the parts that Python's `email` finds in it.

use serde_json::Value as Json;

use crate::support::scratch::Scratch;
use crate::{assert_none, reference};

const HEAD: &str = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n";
/// Stands for `@` in a body. The file shows each part's last lines, to the byte.
const PART: &str = "#cloud-config\nmerge_how: list(append)+dict(recurse_list)\n\
    write_files:\n- path: /out\n  append: true\n  content: |+\n    ";
const BODIES: [&str; 14] = [
    "--B\nContent-Type: text/cloud-config\n\n@a\n--B--\n",
    "\n--B\nContent-Type: text/cloud-config\n@a\n--B--\n",
    "\n--B\n@a\n\n--B\n\n@b\n--B--",
    "\n--B\n\n@a\n",
    "\n--B\n\n@a\n--B\n",
    "\n--B\n--B\n\n@a\n--B--\n",
    "\nA remark.\n--B \t\n\n@a\n--B-- \nAnother.\n",
    "\n--B\n\n@ --B\n--Ba: 1\n--B--x: 1\n--B--\n",
    "\n--B\ncontent-type: Text/Cloud-Config;\n charset=\"us-ascii\"\n\n@a\n--B--\n",
    "\n--B\nContent-Transfer-Encoding: BASE64\n\nI2Nsb3Vk\nLWNvbmZpZwp3cml0ZV9maWxlczogW3twYXRoOiAvb3V0LCBjb250ZW50OiBhYn1d\n--B--\n",
    "\n--B\nContent-Transfer-Encoding: quoted-printable\n\n@a=3Db=\nc\n    d\n--B--\n",
    "\n--B\nContent-Type: multipart/mixed; boundary=BB\n\n--BB\n\n@a\n--B\n\n@b\n--B--\n",
    "\n--B\nContent-Type: message/rfc822\n\nSubject: a\n\n@a\n--B--\n",
    "\n--B\nContent-Type: text/cloud-config\n\n@a\n--B\n\n@b",
];

fn written(user_data: &str) -> String {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("meta-data", "instance-id: one"), ("user-data", user_data)]);
    scratch.run(&["apply", "--seed", &seed]);
    scratch.texts("out").into_values().collect()
}

#[test]
fn messages_typed_by_hand() {
    let mut messages = Vec::from(BODIES.map(|body| format!("{HEAD}{}", body.replace('@', PART))));
    messages.push(format!("From nobody Thu Jan  1 00:00:00 1970\n{}", messages[0]));
    messages.push(messages[0].replace('\n', "\r\n"));
    let mut differences = Vec::new();
    for (message, parts) in messages.iter().zip(reference("message", &messages)) {
        let (theirs, ours) = (written(&archive(&parts)), written(message));
        if theirs != ours || ours.is_empty() {
            differences.push(format!("{message:?}: Python {theirs:?}, ours {ours:?}"));
        }
    }
    assert_none(differences);
}

fn archive(parts: &Json) -> String {
    format!("#cloud-config-archive\n{parts}")
}
