# For RHEL's family. docs/install.md says how to build it, and how far it has been tested.

# --define 'weft_build FOLDER' names a build that is there already.
%{!?weft_build: %global weft_build build-rpm}
%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}

Name:           weft
Version:        0.2.0
Release:        1%{?dist}
Summary:        InfiniBand subnet manager that takes OpenSM's files
License:        BSD-2-Clause
Source0:        weft-%{version}.tar.gz

BuildRequires:  cmake >= 3.25
BuildRequires:  gzip
BuildRequires:  help2man
BuildRequires:  ninja-build
BuildRequires:  systemd-rpm-macros
%if 0%{?rhel} && 0%{?rhel} < 10
BuildRequires:  gcc-toolset-12-gcc-c++
%else
BuildRequires:  gcc-c++ >= 12
%endif
BuildRequires:  boost-devel >= 1.74
BuildRequires:  caf-devel = 0.17.6
BuildRequires:  cmake(fmt)
BuildRequires:  cmake(nlohmann_json)
BuildRequires:  cmake(pegtl)
BuildRequires:  cmake(spdlog)
BuildRequires:  cmake(TBB)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libcrypt)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(openssl) >= 3
BuildRequires:  pkgconfig(prometheus-cpp-core)
BuildRequires:  pkgconfig(sqlite3)
Recommends:     logrotate
Recommends:     openssl
Recommends:     rdma-core
Suggests:       infiniband-diags

%description
Weft discovers an InfiniBand fabric, gives it addresses, routes that are
proven free of credit loops, partitions and QoS, and answers subnet
administration queries. Installing it starts nothing.

%prep
%autosetup

%build
%if 0%{?rhel} && 0%{?rhel} < 10
. /opt/rh/gcc-toolset-12/enable
%endif
cmake -S . -B %{weft_build} -G Ninja -DWEFT_TESTS=OFF \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -g" \
      -DCMAKE_INSTALL_PREFIX=%{_prefix} --compile-no-warning-as-error
cmake --build %{weft_build} %{?_smp_mflags} --target programs

%install
DESTDIR=%{buildroot} cmake --install %{weft_build} --prefix %{_prefix}
mv %{buildroot}/lib/systemd %{buildroot}%{_prefix}/lib/
rmdir %{buildroot}/lib
install -D -m 644 packaging/default %{buildroot}%{_sysconfdir}/default/weft
install -D -m 644 packaging/logrotate %{buildroot}%{_sysconfdir}/logrotate.d/weft

# Nothing is enabled, started or restarted: when a subnet manager runs is the site's decision.
%post
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl stop weftd.service 'weftd@*.service' || :
  systemctl disable weftd.service weftd@.service || :
fi

%postun
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

%files
%config(noreplace) %{_sysconfdir}/default/weft
%config(noreplace) %{_sysconfdir}/logrotate.d/weft
%{_bindir}/weft*
%{_prefix}/sbin/weft*
%{_prefix}/lib*/weft/
%{_includedir}/weft/
%{_unitdir}/weftd*.service
%{_datadir}/bash-completion/completions/weft
%{_mandir}/man[18]/weft*
%doc %{_datadir}/doc/weft/
