# SPDX-License-Identifier: GPL-2.0
#
# scripts/rpm.sh makes the sources that this names, and builds it.

%bcond_with bundle

%global dkms_name rdma_loopback
%global dkms_tree %{_usrsrc}/%{dkms_name}-%{version}
# Where the tool looks, whatever the libdir is.
%global bundle_parent %{_prefix}/lib/%{name}

# The bundle and the DKMS tree must arrive as they are. rpm's scripts that strip
# and rewrite files cannot be kept from a folder, so only that for man pages runs.
%global debug_package %{nil}
%global _build_id_links none
%global __os_install_post %{_rpmconfigdir}/brp-compress

Name:           rdma-loopback
Version:        1.1
Release:        1%{?dist}
Summary:        Command-line tool for the loopback RDMA driver
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
%if %{with bundle}
Source1:        %{name}-bundle-%{version}.tar
%endif

BuildRequires:  gcc
BuildRequires:  json-c-devel >= 0.14
BuildRequires:  libtraceevent-devel >= 1.3
BuildRequires:  libtracefs-devel >= 1.2
BuildRequires:  make
BuildRequires:  pkgconf
BuildRequires:  rdma-core-devel
Requires:       iproute

%description
It finds the mistakes that would fail a program on an adapter, shows why a QP
is stuck, and captures traffic for Wireshark. It also says what works on a
machine, and gives containers rdma_cm on their own 127.0.0.1.

%package dkms
Summary:        Loopback RDMA driver (DKMS source)
License:        GPL-2.0-only AND (GPL-2.0-only WITH Linux-syscall-note OR Linux-OpenIB)
BuildArch:      noarch
Requires:       dkms
Requires:       gcc
Requires:       make
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     %{name}
Recommends:     libibverbs-utils
Recommends:     rdma-core
Suggests:       perftest
Suggests:       rdma-9p-relay

%description dkms
rdma_loopback adds an RDMA device named "lo" that needs no hardware and no
set-up, and connects programs and kernel users on one host.

DKMS builds the module for each kernel whose kernel-devel is installed.

%package -n rdma-9p-relay
Summary:        Relay from 9p over RDMA to a 9p server's socket
Recommends:     diod

%description -n rdma-9p-relay
It lets the kernel's 9p client mount with trans=rdma from a server, such as
diod, that speaks only over sockets.

%if %{with bundle}
%package bundle
Summary:        Guest kernel with the loopback RDMA driver
# Its programs and modules are the guest's, and need nothing of this machine.
AutoReqProv:    no
Requires:       %{name} = %{version}
%ifarch aarch64
Recommends:     (qemu-system-aarch64-core or qemu-kvm-core)
%else
Recommends:     (qemu-system-x86-core or qemu-kvm-core)
%endif

%description bundle
With this, "rdma-loopback run" runs a command in a QEMU guest that has the
device, without root and without loading a module.
%endif

%prep
%setup -q %{?with_bundle:-a 1}
grep -x 'PACKAGE_VERSION="%{version}"' dkms.conf

%build
# Only user space is compiled here. DKMS compiles the module where it is installed.
%set_build_flags
make -C tools clean
%make_build -C tools

%install
%make_install -C tools PREFIX=%{_prefix}
%{__strip} %{buildroot}%{_bindir}/* %{buildroot}%{bundle_parent}/*.so
mkdir -p %{buildroot}%{dkms_tree}
bash -c '. scripts/sources.sh && dkms_sources' | xargs cp --parents -t %{buildroot}%{dkms_tree}

# An upgrade runs the old package's preun after the new one's post, where it would
# remove a module of the same version. posttrans is later still, and also follows
# a kernel-devel of the same transaction. A scriptlet that fails would leave the
# package half installed or impossible to remove.
%preun dkms
dkms remove %{dkms_name}/%{version} --all || :

%posttrans dkms
dkms add %{dkms_name}/%{version} || :
dkms install %{dkms_name}/%{version} ||
    echo "%{dkms_name} is not built for this kernel. To try again: dkms autoinstall" >&2

%files
%license COPYING
%doc CHANGELOG.md
%{_bindir}/rdma-loopback
%dir %{bundle_parent}
%attr(755,-,-) %{bundle_parent}/librdma-loopback.so
%{_mandir}/man1/rdma-loopback.1*
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/rdma-loopback

%files dkms
%{dkms_tree}

%files -n rdma-9p-relay
%{_bindir}/rdma-9p-relay
%{_mandir}/man1/rdma-9p-relay.1*

%if %{with bundle}
%files bundle
%{bundle_parent}/bundle
%endif

%changelog
* Sat Jan 02 2027 rdma_loopback developers <rdma_loopback@example.org> - 1.1-1
- See CHANGELOG.md.

* Fri Dec 25 2026 rdma_loopback developers <rdma_loopback@example.org> - 1.0-1
- First release.
