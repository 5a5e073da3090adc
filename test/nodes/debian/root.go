package debian

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/test/host"
)

const (
	keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
	source  = "deb [signed-by=" + keyring + "] http://deb.debian.org/debian bookworm main\n"

	packages = `apt base-files base-passwd bash busybox-static conntrack containerd containernetworking-plugins
		coreutils dash dbus diffutils dpkg findutils grep gzip hostname iproute2 iptables libc-bin mawk mount
		procps runc sed systemd systemd-sysv tar util-linux`

	// configure replaces the packages' maintainer scripts, which are not run.
	configure = `
		cp /usr/share/base-passwd/passwd.master /etc/passwd
		cp /usr/share/base-passwd/group.master /etc/group
		systemd-sysusers
		ldconfig
		mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates /var/log/journal /usr/lib/modules /opt/cni /etc/systemd/system
		touch /var/lib/dpkg/status /etc/resolv.conf
		rm -rf /var/run
		ln -s /run /var/run
		ln -s mawk /usr/bin/awk
		ln -s /usr/lib/cni /opt/cni/bin
		for name in iptables ip6tables; do
			for suffix in "" -save -restore; do ln -s xtables-nft-multi /usr/sbin/$name$suffix; done
		done
		# These would change the kernel, which is the machine's, and so could only fail. The timers only make noise.
		for unit in getty.target systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service \
			systemd-firstboot.service systemd-random-seed.service proc-sys-fs-binfmt_misc.automount \
			sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount \
			apt-daily.timer apt-daily-upgrade.timer fstrim.timer; do
			ln -s /dev/null /etc/systemd/system/$unit
		done`
)

// Root is a node's root file system. All its files belong to the user and group with the ID owner.
func Root(owner int) host.Bundle {
	recipe := sha256.Sum256(fmt.Append(nil, source, packages, configure, owner))
	return host.Bundle{
		Name: "debian", Version: fmt.Sprintf("12-%x", recipe[:4]), Files: []string{"usr/lib/systemd/systemd"},
		CostHint: "a download of about 110 MB",
		Install: func(ctx context.Context, root, scratch string) error {
			debs, err := download(ctx, scratch)
			if err != nil {
				return err
			}
			if err := unpack(ctx, debs, root); err != nil {
				return err
			}
			script := exec.Command("chroot", root, "/bin/sh", "-ec", configure)
			script.Env = []string{"PATH=/usr/sbin:/usr/bin"}
			if _, err := host.Output(ctx, script); err != nil {
				return err
			}
			_, err = host.Output(ctx, exec.Command("chown", "-hR", strconv.Itoa(owner)+":"+strconv.Itoa(owner), root))
			return err
		},
	}
}

// download runs apt with its own package lists and an empty status file. That leaves the host's apt state
// unchanged, and makes apt download every dependency.
func download(ctx context.Context, scratch string) ([]string, error) {
	if _, err := os.Stat(keyring); err != nil {
		return nil, fmt.Errorf("%w; on Debian or Ubuntu: apt-get install debian-archive-keyring", err)
	}
	in := func(name string) string { return filepath.Join(scratch, name) }
	err := errors.Join(
		host.EmptyFolder(in("lists/partial"), in("cache/archives/partial"), in("none")),
		os.WriteFile(in("sources.list"), []byte(source), 0o644),
		os.WriteFile(in("status"), nil, 0o644),
	)
	if err != nil {
		return nil, err
	}
	var options []string
	for _, option := range []string{
		"Dir::Etc::SourceList=" + in("sources.list"), "Dir::Etc::SourceParts=" + in("none"),
		"Dir::State=" + scratch, "Dir::State::status=" + in("status"), "Dir::Cache=" + in("cache"),
		"Debug::NoLocking=1", "APT::Sandbox::User=root", "Acquire::Retries=3",
	} {
		options = append(options, "-o", option)
	}
	for _, command := range []string{"update --error-on=any", "install --yes --download-only --no-install-recommends " + packages} {
		if _, err := host.Output(ctx, exec.Command("apt-get", append(strings.Fields(command), options...)...)); err != nil {
			return nil, err
		}
	}
	return filepath.Glob(in("cache/archives/*.deb"))
}

func unpack(ctx context.Context, debs []string, root string) error {
	if err := os.Chmod(root, 0o755); err != nil {
		return err
	}
	// The packages assume a merged /usr, in which /bin is a link to /usr/bin.
	for _, folder := range []string{"bin", "sbin", "lib", "lib64"} {
		merged := filepath.Join("usr", folder)
		if err := errors.Join(os.MkdirAll(filepath.Join(root, merged), 0o755), os.Symlink(merged, filepath.Join(root, folder))); err != nil {
			return err
		}
	}
	const extract = `dpkg-deb --fsys-tarfile "$1" | tar --extract --keep-directory-symlink --directory "$2"`
	for _, deb := range debs {
		if _, err := host.Output(ctx, exec.Command("bash", "-o", "pipefail", "-c", extract, "extract", deb, root)); err != nil {
			return err
		}
	}
	return nil
}
