//! Afterburn's command lines on Azure.

use crate::fabric::Endpoint::{GoalState, Health, Instance};
use crate::http::Reply;
use crate::scratch::KEY_A;
use crate::vm::{BRIEF, keys_in, on_azure};

#[test]
fn name_keys_and_check_in_take_three_requests() {
    on_azure(|vm| {
        vm.put("etc/passwd", "core:x:0:0::/home/core:/bin/sh\n").put("home/core/.profile", "");
        vm.run(&["--provider=azure", "--hostname=/etc/hostname", "--ssh-keys=core", "--check-in"]).clean();
        assert_eq!(keys_in(&vm.read("home/core/.ssh/authorized_keys.d/afterburn")), [KEY_A]);
        assert_eq!(vm.hostname(), "imds-name");
        assert_eq!([GoalState, Instance, Health].map(|asked| vm.fabric.count(asked)), [1, 1, 1]);
        assert_eq!(vm.fabric.order()[2..], [Health]);
        vm.assert_ready();
    });
}

#[test]
fn attributes_have_afterburns_names() {
    on_azure(|vm| {
        vm.run(&["--provider=azure", "--attributes=/run/metadata/afterburn"]).clean();
        let attributes = vm.read("run/metadata/afterburn");
        for line in ["IPV4_DYNAMIC=10.0.0.4", "IPV4_VIRTUAL=203.0.113.7", "VMSIZE=Standard_D2s_v5"] {
            assert!(attributes.contains(&format!("AFTERBURN_AZURE_{line}\n")), "{attributes}");
        }
        assert_eq!(vm.fabric.count(Health), 0);
    });
}

#[test]
fn a_field_lost_to_a_failed_source_fails_its_job_but_a_vm_without_keys_does_not() {
    on_azure(|vm| {
        vm.put("etc/passwd", "core:x:0:0::/home/core:/bin/sh\n").put("home/core/.profile", "");
        vm.fabric.cloud().has_certificates = false;
        vm.fabric.cloud().instance["compute"]["publicKeys"] = serde_json::json!([]);
        vm.run(&["--provider=azure", "--ssh-keys=core"]).clean();

        vm.fabric.cloud().always(Instance, Reply::status(500));
        for job in ["--ssh-keys=core", "--attributes=/attributes", "--network-units=/units"] {
            vm.run(&["--provider=azure", job, "--check-in", BRIEF]).exits(1);
        }
        assert!(!vm.has("attributes"));
    });
}

#[test]
fn the_initramfs_gets_the_default_arguments_and_no_service_is_asked() {
    on_azure(|vm| {
        vm.run(&["exp", "rd-network-kargs", "--provider=azure", "--default-value=ip=dhcp"]).clean();
        assert_eq!(vm.read("etc/cmdline.d/50-afterburn-network-kargs.conf"), "ip=dhcp\n");
        assert!(vm.fabric.order().is_empty());
    });
}

#[test]
fn ignition_gets_the_name_and_the_admin_user() {
    on_azure(|vm| {
        let render =
            |more: &[&str]| vm.run(&[&["render-ignition", "--render-ignition-dir=/base.d"], more].concat());
        let fragment = |name| {
            serde_json::from_str::<serde_json::Value>(&vm.read(&format!("base.d/{name}.ign"))).unwrap()
        };
        render(&["--provider=azure", "--disable-hostname-fragment", "--disable-user-fragment"]).exits(0);
        render(&["--provider=aws"]).exits(1).says("only for azure");
        assert!(!vm.has("base.d") && vm.fabric.order().is_empty());

        render(&["--provider=azure"]).clean();
        assert_eq!(fragment("hostname")["storage"]["files"][0]["contents"]["source"], "data:,imds%2Dname");
        assert_eq!(
            fragment("user")["passwd"]["users"],
            serde_json::json!([{"name": "ops", "sshAuthorizedKeys": [KEY_A]}])
        );
        assert_eq!(
            (vm.mode("base.d/user.ign"), &fragment("user")["ignition"]["version"]),
            (0o644, &"3.0.0".into())
        );

        vm.disc(&crate::vm::usual_disc().with("UserPassword", "hunter2"))
            .fact("proc/cmdline", "ignition.platform.id=azure");
        render(&["--cmdline", "-vv"]).exits(0).hides("hunter2");
        assert!(fragment("user")["passwd"]["users"][0]["passwordHash"].as_str().unwrap().starts_with("$6$"));
        assert_eq!((vm.mode("base.d/user.ign"), vm.fabric.count(Health)), (0o600, 0));
    });
}
