//! Afterburn's command lines on Azure.

use crate::fabric::Endpoint::{GoalState, Health, Instance};
use crate::scratch::KEY_A;
use crate::vm::{keys_in, on_azure};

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
