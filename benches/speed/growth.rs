//! How CPU time and memory grow with ten times the keys, appends or parts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::measure::{cpu_of_children, milliseconds, peak_mebibytes, report, report_ratio, sample};
use crate::scratch::{KEY_A, Scratch};

/// The lines that a count adds to `meta-data`, and the user-data.
type Input = fn(usize) -> (String, String);

pub fn run() {
    let inputs: [(&str, usize, Input); 4] = [
        ("platform keys", 1000, |count| (format!("public-keys:\n{}", keys(count)), String::new())),
        ("user-data keys", 1000, |count| {
            (String::new(), format!("#cloud-config\nssh_authorized_keys:\n{}", keys(count)))
        }),
        ("appends", 200, |count| (String::new(), appends(count))),
        ("parts", 100, |count| (String::new(), parts(count))),
    ];
    for (what, few, input) in inputs {
        let rounds = sample(5, || [few, few * 10].map(|count| two_boots(input(count))));
        let figures = [
            ("CPU, first boot", "ms"),
            ("memory, first boot", "MiB"),
            ("CPU, later boot", "ms"),
            ("memory, later boot", "MiB"),
        ];
        for (at, (figure, unit)) in figures.into_iter().enumerate() {
            let [small, large] = [(0, few), (1, few * 10)].map(|(size, count)| {
                report(&format!("{count} {what}: {figure}"), unit, rounds.iter().map(|round| round[size][at]))
            });
            report_ratio(&format!("{what}: ratio"), large / small, 12.0);
        }
    }
}

fn two_boots((more_meta_data, user_data): (String, String)) -> Vec<f64> {
    let scratch = Scratch::new();
    let seed = scratch
        .seed(&[("meta-data", &format!("instance-id: one\n{more_meta_data}")), ("user-data", &user_data)]);
    let boot = || {
        let before = cpu_of_children();
        let peak = peak_mebibytes(scratch.reboot().command().args(["apply", "--seed", &seed]));
        [milliseconds(cpu_of_children() - before), peak]
    };
    [boot(), boot()].concat()
}

fn keys(count: usize) -> String {
    let mut blob = STANDARD.decode(KEY_A.split(' ').nth(1).unwrap()).unwrap();
    let key = |number: usize| {
        blob[20..28].copy_from_slice(&(number as u64).to_le_bytes());
        format!("- ssh-ed25519 {}\n", STANDARD.encode(&blob))
    };
    (0..count).map(key).collect()
}

fn appends(count: usize) -> String {
    let entry = |number| format!("- {{path: /etc/list, append: true, content: '{number:0100}'}}\n");
    "#cloud-config\nwrite_files:\n".to_owned() + &(0..count).map(entry).collect::<String>()
}

fn parts(count: usize) -> String {
    let rule = "merge_how: list(append)+dict(recurse_array)";
    let part = |number| {
        format!(
            "--cut\nContent-Type: text/cloud-config\n\n{rule}\nwrite_files: [{{path: /etc/parts/{number}}}]\n"
        )
    };
    format!(
        "Content-Type: multipart/mixed; boundary=cut\n\n{}--cut--\n",
        (0..count).map(part).collect::<String>()
    )
}
