package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rollbook/rollbook/test/host"
)

// bootOnce runs the machine until its PID 1 ends or the power is cut, and reports whether it asked for a reboot.
func (m *Machine) bootOnce(power context.Context) (again bool, err error) {
	// Setup and cleanup must run to completion, even if the power is cut meanwhile.
	ctx := context.WithoutCancel(power)
	defer func() { err = errors.Join(err, m.Cgroup.Remove(ctx)) }()

	cmd, err := m.initCommand()
	defer closeAll(cmd.ExtraFiles)
	if err != nil {
		return false, err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return false, err
	}
	first, err := host.SpawnLogged(cmd, m.Disk)
	if err != nil {
		return false, fmt.Errorf("%w; the kernel must allow user namespaces", err)
	}
	defer func() { err = errors.Join(err, first.Signal(os.Kill)) }()

	// Keep the network namespace open, so that its link still exists after the node has died and Disconnect
	// can always remove it.
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", first.PID()))
	if err != nil {
		return false, err
	}
	defer func() { _ = namespace.Close() }()
	if err := m.Network.Connect(ctx, m.Index, namespace); err != nil {
		return false, err
	}
	// Deferred calls run in reverse, so the link is removed before the kill. Otherwise the kernel would close the
	// node's connections cleanly, which does not happen in a power loss.
	defer func() { err = errors.Join(err, m.Network.Disconnect(ctx, m.Index)) }()

	if err := m.sendBootConfig(stdin); err != nil {
		return false, err
	}
	_ = host.Poll(power, func() (bool, error) { return first.Exited(), nil }) // It fails only when the power is cut.
	if !first.Exited() {
		return false, nil
	}
	if cmd.ProcessState.ExitCode() > 0 {
		return false, first.ExitError()
	}
	// In a PID namespace, reboot(2) ends PID 1 with SIGHUP for a restart, and SIGINT for a power-off.
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGHUP, nil
}

func (m *Machine) sendBootConfig(to io.WriteCloser) error {
	return errors.Join(json.NewEncoder(to).Encode(bootConfig{Name: m.Name, Index: m.Index, Cgroups: m.Cgroup.Layout}), to.Close())
}

// initCommand returns the command that becomes the node's PID 1. The caller closes its files, also after an error.
func (m *Machine) initCommand() (*exec.Cmd, error) {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: HostUID, Size: mappedIDs}}
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{initName}, Env: []string{"PATH=/usr/sbin:/usr/bin"}, Dir: "/"}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		// The process creates its cgroup namespace itself, after it has joined its cgroup.
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true,
		Credential: &syscall.Credential{Uid: 0, Gid: 0},
	}
	for _, folder := range []struct {
		path       string
		attributes uint64
	}{{m.Root, unix.MOUNT_ATTR_RDONLY}, {m.Disk, 0}, {m.Shared, 0}} {
		mount, err := detach(folder.path, folder.attributes)
		if err != nil {
			return cmd, fmt.Errorf("hand %s to the node: %w; it takes Linux 5.16 or later", folder.path, err)
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, mount)
	}
	procsFiles, err := m.Cgroup.Delegate(HostUID)
	cmd.ExtraFiles = append(cmd.ExtraFiles, procsFiles...)
	return cmd, err
}

// detach returns a folder as a detached mount, to pass to the node as a file descriptor. The node cannot open the
// folder by path, because the path leads through root's home.
func detach(folder string, attributes uint64) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, folder, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, err
	}
	mount := os.NewFile(uintptr(fd), folder)
	// The mount must be private, or the node's mounts under it would appear on the host.
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}); err != nil {
		return nil, errors.Join(err, mount.Close())
	}
	return mount, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
