// Package cgroup creates and removes the control groups that nodes run in, on cgroup v1 and v2. It
// never kills a process.
package cgroup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/test/host"
)

// Group is a cgroup that has the same path in every hierarchy of a layout.
type Group struct {
	Layout Layout
	Path   string
}

// Child returns a group below g, and does not create it.
func (g Group) Child(name string) Group { return Group{g.Layout, filepath.Join(g.Path, name)} }

func (g Group) folder(h Hierarchy) string { return filepath.Join(h.Mount, g.Path) }

// Limits bound a group and all that is below it.
type Limits struct {
	MemoryBytes, Tasks int
	// Weight is the group's share of CPU under contention, as a multiple of the default share.
	Weight int
}

// CreateParent creates a group that will contain only other groups, and sets its limits.
func (g Group) CreateParent(limits Limits) error {
	memory, tasks := strconv.Itoa(limits.MemoryBytes), strconv.Itoa(limits.Tasks)
	for _, h := range g.Layout {
		if err := g.create(h); err != nil {
			return err
		}
		settings := []struct{ controller, file, value string }{
			{"pids", "pids.max", tasks},
			{"memory", "memory.limit_in_bytes", memory},
			{"cpu", "cpu.shares", strconv.Itoa(1024 * limits.Weight)},
		}
		if h.Unified {
			settings[1].file = "memory.max"
			settings[2].file, settings[2].value = "cpu.weight", strconv.Itoa(100*limits.Weight)
			for _, controller := range h.Controllers {
				if err := write(g.folder(h), "cgroup.subtree_control", "+"+controller); err != nil {
					return err
				}
			}
		}
		for _, s := range settings {
			if !slices.Contains(h.Controllers, s.controller) {
				continue
			}
			if err := write(g.folder(h), s.file, s.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Delegate creates a group that the user owner may manage. It returns the
// group's cgroup.procs files: a process joins by writing 0 to each.
func (g Group) Delegate(owner int) (procsFiles []*os.File, err error) {
	for _, h := range g.Layout {
		if err := g.create(h); err != nil {
			return procsFiles, err
		}
		err := filepath.WalkDir(g.folder(h), func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Chown(path, owner, owner))
		})
		if err != nil {
			return procsFiles, err
		}
		procsFile, err := os.OpenFile(filepath.Join(g.folder(h), "cgroup.procs"), os.O_WRONLY, 0)
		if err != nil {
			return procsFiles, err
		}
		procsFiles = append(procsFiles, procsFile)
	}
	return procsFiles, nil
}

func (g Group) create(h Hierarchy) error {
	folder := g.folder(h)
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	if h.Unified || !slices.Contains(h.Controllers, "cpuset") {
		return nil
	}
	// On v1 a new cpuset has no CPUs or memory nodes, and no process can join it. Copy them from the parent.
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		all, err := os.ReadFile(filepath.Join(filepath.Dir(folder), name))
		if err := errors.Join(err, write(folder, name, string(all))); err != nil {
			return err
		}
	}
	return nil
}

// Remove removes the group and all below it, once their processes have ended.
func (g Group) Remove(ctx context.Context) error {
	if strings.Trim(filepath.Clean(g.Path), "./") == "" {
		return errors.New("the root cgroup is the machine's, and is not removed")
	}
	return host.Wait(ctx, func(context.Context) error {
		var errs []error
		for _, h := range g.Layout {
			errs = append(errs, remove(h, g.folder(h)))
		}
		return errors.Join(errs...)
	})
}

func remove(h Hierarchy, folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	// On v1, a process that runc had frozen when the node's power was cut cannot die until it is thawed.
	if slices.Contains(h.Controllers, "freezer") {
		errs = append(errs, write(folder, "freezer.state", "THAWED"))
	}
	for _, entry := range entries {
		if entry.IsDir() {
			errs = append(errs, remove(h, filepath.Join(folder, entry.Name())))
		}
	}
	return errors.Join(append(errs, os.Remove(folder))...)
}

func write(folder, name, value string) error {
	return os.WriteFile(filepath.Join(folder, name), []byte(value), 0o644)
}
