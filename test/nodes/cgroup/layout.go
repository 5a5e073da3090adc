package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const root = "/sys/fs/cgroup"

// Hierarchy is one mounted tree of control groups.
type Hierarchy struct {
	Mount string
	// Unified is set for cgroup v2.
	Unified bool
	// Controllers are those that a new group gets. On v1 they are also the mount's options.
	Controllers []string
}

// Layout is the hierarchies that a node gets. Cgroup v2 has one.
type Layout []Hierarchy

// Find returns the host's layout.
func Find() (Layout, error) {
	if isUnified(root) {
		h, err := unified(root)
		return Layout{h}, err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var layout Layout
	for line := range strings.Lines(string(memberships)) {
		controllers := strings.Split(line, ":")[1]
		mount := filepath.Join(root, strings.TrimPrefix(controllers, "name="))
		if _, err := os.Stat(mount); err == nil && controllers != "" {
			layout = append(layout, Hierarchy{Mount: mount, Controllers: strings.Split(controllers, ",")})
		}
	}
	if hybrid := filepath.Join(root, "unified"); isUnified(hybrid) {
		h, err := unified(hybrid)
		return append(layout, h), err
	}
	return layout, nil
}

func isUnified(mount string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(mount, &stat) == nil && stat.Type == unix.CGROUP2_SUPER_MAGIC
}

func unified(mount string) (Hierarchy, error) {
	enabled, err := os.ReadFile(filepath.Join(mount, "cgroup.subtree_control"))
	return Hierarchy{Mount: mount, Unified: true, Controllers: strings.Fields(string(enabled))}, err
}

// Version is 2 if the layout has only the unified hierarchy, and else 1.
func (l Layout) Version() int {
	if len(l) == 1 && l[0].Unified {
		return 2
	}
	return 1
}

// CheckForKubelet returns an error if a kubelet could not run in this layout.
func (l Layout) CheckForKubelet() error {
	for _, controller := range []string{"cpu", "cpuset", "memory", "pids"} {
		if slices.ContainsFunc(l, func(h Hierarchy) bool { return slices.Contains(h.Controllers, controller) }) {
			continue
		}
		if l.Version() == 2 {
			return fmt.Errorf("a kubelet needs the cgroup controller %s, which is off; try: echo +%[1]s > %s/cgroup.subtree_control", controller, root)
		}
		return fmt.Errorf("a kubelet needs the cgroup controller %s; mount it under %s", controller, root)
	}
	for _, h := range l {
		if err := unix.Access(h.Mount, unix.W_OK); err != nil {
			return fmt.Errorf("cannot write to %s: %w; use a virtual machine, not a container", h.Mount, err)
		}
	}
	return nil
}

// Mount mounts the layout under a node's root. It runs in the node's namespaces.
func (l Layout) Mount(nodeRoot string) error {
	top := filepath.Join(nodeRoot, root)
	if l.Version() == 2 {
		return unix.Mount("cgroup2", top, "cgroup2", 0, "")
	}
	if err := unix.Mount("tmpfs", top, "tmpfs", 0, "mode=755"); err != nil {
		return fmt.Errorf("mount %s: %w", top, err)
	}
	for _, h := range l {
		name := filepath.Base(h.Mount)
		kind, options := "cgroup", strings.Join(h.Controllers, ",")
		if h.Unified {
			kind, options = "cgroup2", ""
		} else if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		if err := os.Mkdir(filepath.Join(top, name), 0o755); err != nil {
			return err
		}
		if err := unix.Mount(kind, filepath.Join(top, name), kind, 0, options); err != nil {
			return fmt.Errorf("mount the cgroup hierarchy %s: %w", name, err)
		}
	}
	return nil
}
