package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// BackUpEtcd copies etcd's data into an empty folder. etcd is stopped meanwhile, so the copy is like a snapshot of its disk.
func (l *Lab) BackUpEtcd(folder string) error {
	server := l.server(etcd)
	if err := server.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return errors.Join(os.CopyFS(folder, os.DirFS(l.path("etcd"))), server.Signal(syscall.SIGCONT))
}

// RestoreEtcd stops the control plane, and starts it again on a backup. Every object, and the
// revision, is then as it was. A witness cannot follow that.
func (l *Lab) RestoreEtcd(ctx context.Context, backup string) error {
	l.StopAPIServer()
	for _, program := range []string{scheduler, controllerManager, kwok, etcd} {
		l.server(program).Kill()
	}
	if err := retryPortRace(func() error { return l.startEtcd(ctx, backup) }); err != nil {
		return fmt.Errorf("restore etcd: %w", err)
	}
	if err := retryPortRace(func() error { return l.startAPIServer(ctx) }); err != nil {
		return fmt.Errorf("restart the API server: %w", err)
	}
	return l.startControllers()
}
