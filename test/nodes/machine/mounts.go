package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const consoleFile = "console"

// mounter creates mounts and their mount points. After the first error it does nothing.
type mounter struct{ err error }

func (m *mounter) do(what string, step func() error) {
	if m.err == nil {
		if err := step(); err != nil {
			m.err = fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (m *mounter) mount(source, folder, kind string, flags uintptr, options string) {
	m.do("make "+folder, func() error { return os.MkdirAll(folder, 0o755) })
	m.do("mount "+folder, func() error { return unix.Mount(source, folder, kind, flags, options) })
}

func (m *mounter) mountNew(kind, folder, options string) { m.mount(kind, folder, kind, 0, options) }

func (m *mounter) attach(fd int, folder string) {
	m.do("make "+folder, func() error { return os.MkdirAll(folder, 0o755) })
	m.do("attach "+folder, func() error {
		return errors.Join(unix.MoveMount(fd, "", unix.AT_FDCWD, folder, unix.MOVE_MOUNT_F_EMPTY_PATH), unix.Close(fd))
	})
}

func (m *mounter) bindFile(source, file string) {
	m.do("make "+file, func() error { return os.WriteFile(file, nil, 0o644) })
	m.do("bind "+file, func() error { return unix.Mount(source, file, "", unix.MS_BIND, "") })
}

// mountRoot builds the node's file tree, pivots into it, and unmounts the host's.
func (b bootConfig) mountRoot() error {
	// Assemble the tree on a tmpfs over /tmp. That mount is visible only in this mount namespace.
	const lower, disk, root = "/tmp/lower", "/tmp/disk", "/tmp/root"
	var m mounter
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	m.mountNew("tmpfs", "/tmp", "")
	m.attach(rootFD, lower)
	m.attach(diskFD, disk)
	m.mountNew("overlay", root, "userxattr,lowerdir="+lower+",upperdir="+disk+"/upper,workdir="+disk+"/work")
	m.mount(disk+"/var", root+"/var", "", unix.MS_BIND, "")
	m.attach(sharedFD, root+SharedFolder)
	m.mountNew("proc", root+"/proc", "")
	// /sys must be writable, or a privileged pod could not mount its own. The user namespace keeps the node from
	// changing the host through it.
	m.mountNew("sysfs", root+"/sys", "")
	m.do("mount the cgroups", func() error { return b.Cgroups.Mount(root) })
	m.mountNew("tmpfs", root+"/run", "mode=755")

	m.mountNew("tmpfs", root+"/dev", "mode=755")
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"} {
		m.bindFile(device, root+device)
	}
	// runc needs a /dev/tty. Use /dev/null, because the real one is the terminal of whoever runs the tests.
	m.bindFile("/dev/null", root+"/dev/tty")
	m.mountNew("devpts", root+"/dev/pts", "newinstance,ptmxmode=666,gid=5")
	m.do("link /dev/ptmx", func() error { return os.Symlink("pts/ptmx", root+"/dev/ptmx") })
	console := filepath.Join(disk, consoleFile)
	m.do("make the console", func() error { return os.WriteFile(console, nil, 0o644) })
	m.bindFile(console, root+"/dev/console")

	m.do("enter the root", func() error { return os.Chdir(root) })
	m.do("pivot", func() error { return unix.PivotRoot(".", ".") })
	m.do("let go of the machine's files", func() error { return unix.Unmount(".", unix.MNT_DETACH) })
	m.do("enter the root", func() error { return os.Chdir("/") })
	// A kubelet's volumes reach the containers by propagation.
	m.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	return m.err
}
