# The release profile strips the binary.
%global debug_package %{nil}
# Where dracut and the binary look on every architecture, so not the library folder.
%global vendordir %{_exec_prefix}/lib
%global firstlight_units firstlight-early.service firstlight-online.service firstlight-final.service
%global afterburn_units afterburn.service afterburn-checkin.service afterburn-firstboot-checkin.service afterburn-sshkeys.target

%bcond_without check

Name:           firstlight
Version:        0.1.0
Release:        1%{?dist}
Summary:        First-boot agent for Linux guests

# Firstlight is Apache-2.0. The rest is for the crates that are linked in.
License:        Apache-2.0 AND MIT AND BSD-3-Clause AND Unicode-3.0 AND 0BSD
# Made by `make dist`, with every crate under vendor/.
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cargo >= 1.95
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(openssl)
BuildRequires:  systemd-rpm-macros
%if %{with check}
BuildRequires:  openssh
BuildRequires:  openssl
BuildRequires:  shadow-utils
%endif

Requires:       /usr/bin/ssh-keygen
Requires:       /usr/sbin/useradd
# Its udev rules keep network managers off the twin of an accelerated NIC.
Recommends:     azure-vm-utils

%description
Firstlight turns a blank Linux image into a named, networked, reachable machine
on its first boot. It applies the host name, SSH keys, network data and
user-data from a cloud, a hypervisor or a NoCloud seed.

%package compat
Summary:        Firstlight under the names of Afterburn and cloud-init
BuildArch:      noarch
Requires:       %{name} = %{version}-%{release}
Conflicts:      afterburn
Conflicts:      cloud-init

%description compat
The commands and units of both, and the files that image builders, VMware Tools
and scripts expect of cloud-init.

%prep
%autosetup

%build
# With "prebuilt" defined as the path of a binary, that is packaged instead.
%if %{undefined prebuilt}
%{?build_rustflags:export RUSTFLAGS="%{build_rustflags}"}
cargo build --frozen --release
%endif

%install
%make_install install-compat PREFIX=%{_prefix} BINDIR=%{_bindir} MANDIR=%{_mandir} \
    UNITDIR=%{_unitdir} PRESETDIR=%{_presetdir} %{?prebuilt:BINARY="%{prebuilt}"}
install -d %{buildroot}%{_sysconfdir}/%{name}/config.d

%check
%{buildroot}%{_bindir}/firstlight --version | grep -F 'firstlight %{version} ('
%if %{with check} && %{undefined prebuilt}
%{?build_rustflags:export RUSTFLAGS="%{build_rustflags}"}
cargo test --frozen --lib
%endif

# The units belong to boot, so nothing here starts or restarts them.
%post
%systemd_post %{firstlight_units}

%preun
%systemd_preun %{firstlight_units}

%post compat
%systemd_post %{afterburn_units}

%preun compat
%systemd_preun %{afterburn_units}

%files
%license LICENSE
%doc README.md docs/*.md
%{_bindir}/firstlight
%{_unitdir}/firstlight-*.service
%{_unitdir}/firstlight-*.path
%{_unitdir}/firstlight.target
%{_presetdir}/80-firstlight.preset
%{vendordir}/udev/rules.d/90-firstlight.rules
%dir %{vendordir}/%{name}
%dir %{vendordir}/%{name}/config.d
%{vendordir}/%{name}/config.d/00-defaults.yaml
%dir %{vendordir}/dracut/
%dir %{vendordir}/dracut/modules.d/
%{vendordir}/dracut/modules.d/30firstlight/
%dir %{_sysconfdir}/%{name}
%dir %{_sysconfdir}/%{name}/config.d
%{_mandir}/man1/firstlight*.1*
%{_datadir}/bash-completion/
%{_datadir}/fish/
%{_datadir}/zsh/

%files compat
%{_bindir}/afterburn
%{_bindir}/cloud-id
%{_bindir}/cloud-init
%{_bindir}/cloud-init-per
%{vendordir}/%{name}/config.d/10-cloud-init-files.yaml
%{_unitdir}/afterburn*
%{vendordir}/dracut/modules.d/30afterburn/
%{_unitdir}/cloud-*
%{_unitdir}/firstlight-early.service.d/
%{_presetdir}/80-firstlight-compat.preset
%{_mandir}/man1/afterburn.1*
%{_mandir}/man1/cloud-*.1*

%changelog
* Fri Dec 25 2026 Firstlight maintainers <maintainers@firstlight.example> - 0.1.0-1
- First release
