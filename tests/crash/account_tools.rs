//! `useradd` is cut off together with its parent, as by a power cut.

use std::fs;

use crate::case::Case;
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};
use crate::{points, tools};

/// Whether there was such a call to be killed at.
fn cut_off(case: &Case, call: &str, count: usize) -> bool {
    let [strace, useradd] = ["strace", "useradd"].map(|name| tools::command(name).get_program().to_owned());
    let inject = format!("-o /dev/null -e 'trace={call}' -e 'inject={call}:signal=KILL:when={count}'");
    let script = format!("{} {inject} {} \"$@\" || kill -KILL $PPID", strace.display(), useradd.display());
    case.restore("start");
    case.scratch.stand_in("useradd", &script);
    let was_killed = case.apply().code == -1;
    fs::remove_dir_all(case.scratch.path("bin")).unwrap();
    if !nix::unistd::geteuid().is_root() {
        // `useradd` starts its backups at mode 0, which only root can open again.
        let etc = case.scratch.root.join("etc");
        tools::run(tools::command("find").arg(etc).args(["-name", "*-", "-perm", "0", "-delete"]));
    }
    was_killed
}

#[test]
fn a_half_made_account_is_finished() {
    if !tools::available(&["strace", "useradd"]) {
        return;
    }
    let case = Case::first_boot();
    let mut tried = 0;
    for (call, stride) in
        [("/^rename", 1), ("write", 4), ("/^unlink", 4), ("/^mkdir", 1), ("/chown", 4), ("/chmod", 4)]
    {
        for count in points(100, stride).take_while(|count| cut_off(&case, call, *count)) {
            // After a reboot, the process id in a lock can be that of another program.
            for lock in case
                .scratch
                .texts("etc")
                .keys()
                .filter(|path| path.ends_with(".lock") && !path.contains("/."))
            {
                fs::remove_file(case.scratch.root.join(lock)).unwrap();
                case.scratch.put(lock, format!("{}\0", std::process::id()));
            }
            case.scratch.reboot();
            case.apply().clean();
            case.assert_finished(&format!("useradd killed at {call} {count}"));
            tried += 1;
        }
    }
    println!("killed useradd at {tried} calls");
    assert!(tried >= 3);
}

#[test]
fn a_default_account_that_useradd_leaves_without_a_home_is_made_plainly() {
    if !tools::available(&["useradd"]) {
        return;
    }
    // The real one maps the SELinux user after writing the databases, and before making the home.
    let script = format!(
        "for word; do shift; case $word in --selinux-user=*) status=14;; *) set -- \"$@\" \"$word\";; esac; done
         {} \"$@\" && [ -n \"$status\" ] || exit 0
         rm -rf \"$FIRSTLIGHT_ROOT/home/debian\"; exit $status",
        tools::command("useradd").get_program().display()
    );
    let scratch = Scratch::new();
    scratch.stand_in("useradd", &script);
    let meta_data = format!("instance-id: one\npublic-keys: [{KEY_A}]\n");
    let user_data = "#cloud-config\nuser: {name: debian, selinux_user: nobody_u}\n";
    let seed = scratch.seed(&[("meta-data", &meta_data), ("user-data", user_data)]);
    scratch.run(&["apply", "--seed", &seed]).exits(1).says("made plainly");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn a_half_made_account_keeps_its_uid_while_useradd_fails() {
    if !tools::available(&["useradd"]) {
        return;
    }
    let scratch = Scratch::new();
    let meta_data = format!("instance-id: one\npublic-keys: [{KEY_A}]\n");
    let seed = scratch.seed(&[("meta-data", &meta_data), ("user-data", "")]);
    let boot = || scratch.reboot().run(&["apply", "--seed", &seed]);
    let useradd = tools::command("useradd").get_program().to_owned();
    scratch.stand_in("useradd", &format!("{} \"$@\"; kill -KILL $PPID", useradd.display()));
    assert_eq!(boot().code, -1);
    let half_made = scratch.read("etc/passwd");
    let later = "later:x:1500:1500::/home/later:/bin/sh";

    scratch.put("etc/passwd", half_made.clone() + later);
    scratch.stand_in("useradd", "exit 1");
    boot().exits(1);
    fs::remove_dir_all(scratch.path("bin")).unwrap();
    boot().exits(0);
    let passwd = scratch.read("etc/passwd");
    assert!(half_made.lines().chain([later]).all(|old| passwd.lines().any(|new| new == old)), "{passwd}");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn a_backup_is_not_taken_for_a_lock() {
    let case = Case::first_boot();
    case.scratch.put("etc/passwd.20240101", "root:x:0:0::/root:/bin/sh\n").put("etc/passwd.lock", "");
    case.apply().clean();
    assert!(case.scratch.has("etc/passwd.20240101") && !case.scratch.has("etc/passwd.lock"));
}
