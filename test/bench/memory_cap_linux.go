package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rollbook/rollbook/test/nodes/cgroup"
)

// capMemory moves a process into a new cgroup, in which the kernel kills it if it needs more than
// so many bytes. Call remove once the process has ended, also after an error.
func capMemory(pid, bytes int) (remove func() error, err error) {
	layout, err := cgroup.Find()
	layout = slices.DeleteFunc(layout, func(h cgroup.Hierarchy) bool { return !slices.Contains(h.Controllers, "memory") })
	group := cgroup.Group{Layout: layout, Path: fmt.Sprint("rollbook-bench-", pid)}
	remove = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		return group.Remove(ctx)
	}
	if err != nil || len(layout) == 0 {
		return remove, errors.Join(errors.New("no cgroup controller for memory was found"), err)
	}
	if err := group.CreateParent(cgroup.Limits{MemoryBytes: bytes, Tasks: 1000, Weight: 1}); err != nil {
		return remove, err
	}
	procsFiles, err := group.Child("rollbook").Delegate(os.Getuid())
	for _, file := range procsFiles {
		_, writeErr := fmt.Fprint(file, pid)
		err = errors.Join(err, writeErr, file.Close())
	}
	return remove, err
}
