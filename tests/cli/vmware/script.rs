//! Who may have a package's script run. It runs only on a live system, as in the boot scenarios.

use super::*;

const SCRIPT: &str = "root/.customization/customize.sh";

fn hand_over(vm: &Vm, more: &str) {
    vm.hand_over("script1.bat", &format!("#!/bin/sh\r\necho {SECRET}\r\n"));
    vm.hand_over("post-customize-guest.sh", "#!/bin/sh\n");
    let script = "[CUSTOM-SCRIPT]\nSCRIPT-NAME = script1.bat\n[MISC]\nMARKER-ID = m-1\n";
    vm.hand_over("cust.cfg", &(cust_cfg("web1", "192.0.2.10") + script + more));
}

#[test]
fn tools_setting_decides_and_else_the_package() {
    let says = |value| format!("echo '[deployPkg] enable-custom-scripts = {value}'");
    let unset = "echo '[deployPkg] enable-custom-scripts UNSET'; exit 69".to_owned();
    for (toolbox, default, is_allowed) in [
        (Some(says("True")), "no", true),
        (Some(says("false")), "yes", false),
        (Some(unset.clone()), "yes", true),
        (Some(unset), "no", false),
        (Some("exit 1".into()), "yes", false),
        (None, "yes", true),
        (None, "", false),
    ] {
        let vm = Vm::new();
        if let Some(toolbox) = &toolbox {
            let asked = r#"[ "$*" = 'config get deployPkg enable-custom-scripts' ] || exit 64"#;
            vm.stand_in("vmware-toolbox-cmd", &format!("{asked}\n{toolbox}"));
        }
        hand_over(&vm, &format!("DEFAULT-RUN-POST-CUST-SCRIPT = {default}\n"));
        let ran = vm.provision();
        assert_eq!(vm.has(SCRIPT), is_allowed, "{toolbox:?}, {default}");
        ran.exits(1).says(if is_allowed { "this root's own boot" } else { "enable-custom-scripts" });
        // Either way it has not run.
        assert_eq!(vm.states(), ["4 0", if is_allowed { "4 100" } else { "4 6" }]);
        vm.assert_is("web1", "192.0.2.10");
    }
}

#[test]
fn it_is_kept_for_root_alone_without_carriage_returns() {
    let vm = Vm::new();
    hand_over(&vm, "DEFAULT-RUN-POST-CUST-SCRIPT = yes\n");
    vm.run(&["apply", "--dry-run"]).hides(SECRET);
    vm.provision();
    assert_eq!((vm.read(SCRIPT), vm.mode(SCRIPT)), (format!("#!/bin/sh\necho {SECRET}\n"), 0o700));
    vm.assert_private(SECRET);
    vm.restart().provision().clean().says("precustomization waits");
}

#[test]
fn one_that_is_not_in_the_package_is_a_failure() {
    for name in ["missing.bat", "../vmware-imc/script1.bat"] {
        let vm = Vm::new();
        hand_over(
            &vm,
            &format!("DEFAULT-RUN-POST-CUST-SCRIPT = yes\n[CUSTOM-SCRIPT]\nSCRIPT-NAME = {name}\n"),
        );
        vm.provision().exits(1).says("is not beside it");
        assert_eq!(vm.states(), ["4 0", "4 100"]);
        assert!(!vm.has(SCRIPT));
    }
}
