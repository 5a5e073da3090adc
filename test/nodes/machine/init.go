package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rollbook/rollbook/test/nodes/cgroup"
	"github.com/rollbook/rollbook/test/nodes/network"
)

// initName is the value of os.Args[0] that tells the program that it is a node's first process.
const initName = "rollbook-node-init"

// The file descriptors that the first process inherits. From cgroupFDs on, there is one for each cgroup hierarchy.
const (
	rootFD = 3 + iota
	diskFD
	sharedFD
	cgroupFDs
)

// bootConfig is sent to the first process on its standard input, after its network link has been created.
type bootConfig struct {
	Name    string
	Index   network.NodeIndex
	Cgroups cgroup.Layout
}

// Init executes systemd if this is a node's first process, and otherwise returns. Call it from an init function:
// those run on the main thread, the only one that has the parent-death signal set.
func Init() {
	if os.Args[0] == initName {
		fmt.Fprintln(os.Stderr, "boot:", becomeSystemd())
		os.Exit(1)
	}
}

// checkIsNodeInit returns an error unless the process is PID 1 in a node's user namespace. It keeps the boot code
// from ever running on the host.
func checkIsNodeInit(pid int, uidMap string) error {
	if got, want := strings.Join(strings.Fields(uidMap), " "), fmt.Sprint(0, HostUID, mappedIDs); pid != 1 || got != want {
		return fmt.Errorf("this is process %d with the uid_map %q, and a node starts only as process 1 with %q", pid, got, want)
	}
	return nil
}

func becomeSystemd() error {
	uidMap, err := os.ReadFile("/proc/self/uid_map")
	if err := errors.Join(err, checkIsNodeInit(os.Getpid(), string(uidMap))); err != nil {
		return err
	}
	var b bootConfig
	if err := json.NewDecoder(os.Stdin).Decode(&b); err != nil {
		return err
	}
	unix.Umask(0o022)
	for _, step := range []func() error{b.joinCgroups, b.mountRoot, b.setIdentity, b.startNetwork, installShellService} {
		if err := step(); err != nil {
			return err
		}
	}
	const systemd = "/usr/lib/systemd/systemd"
	return unix.Exec(systemd, []string{systemd}, []string{"container=rollbook-lab"})
}

func (b bootConfig) joinCgroups() error {
	for i, h := range b.Cgroups {
		procsFile := os.NewFile(uintptr(cgroupFDs+i), h.Mount)
		_, err := procsFile.WriteString("0")
		if err := errors.Join(err, procsFile.Close()); err != nil {
			return err
		}
	}
	return unix.Unshare(unix.CLONE_NEWCGROUP)
}

// setIdentity gives the node its host name, a machine ID that survives reboots, and a new boot ID.
func (b bootConfig) setIdentity() error {
	const random = "/proc/sys/kernel/random/"
	id, err := os.ReadFile(random + "uuid")
	if err != nil {
		return err
	}
	if known, _ := os.ReadFile("/etc/machine-id"); len(known) == 0 {
		err = os.WriteFile("/etc/machine-id", []byte(strings.ReplaceAll(string(id), "-", "")), 0o444)
	}
	return errors.Join(err,
		os.WriteFile("/run/boot_id", id, 0o444),
		unix.Mount("/run/boot_id", random+"boot_id", "", unix.MS_BIND, ""),
		unix.Sethostname([]byte(b.Name)),
		os.WriteFile("/etc/hostname", []byte(b.Name+"\n"), 0o644),
		os.WriteFile("/etc/hosts", fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", b.Index.Address(), b.Name), 0o644),
	)
}

func (b bootConfig) startNetwork() error {
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin, ip.Stderr = strings.NewReader(b.Index.SetupCommands()), os.Stderr
	return errors.Join(ip.Run(), os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644))
}
