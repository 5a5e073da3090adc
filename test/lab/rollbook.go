package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rollbook/rollbook/test/host"
)

const productModule = "github.com/rollbook/rollbook"

// RepoRoot returns the root of the checkout that holds the working directory.
func RepoRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		module, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && bytes.Contains(module, []byte("module "+productModule+"\n")) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("the working directory is not inside a checkout of " + productModule)
		}
		dir = filepath.Dir(dir)
	}
}

// RollbookBinary returns $ROLLBOOK_BIN, or else builds the checkout's
// cmd/rollbook, once for each lab.
func (l *Lab) RollbookBinary(ctx context.Context) (string, error) {
	if path := os.Getenv("ROLLBOOK_BIN"); path != "" {
		return filepath.Abs(path)
	}
	l.build.Lock()
	defer l.build.Unlock()
	if l.rollbook != "" {
		return l.rollbook, nil
	}
	root, err := RepoRoot()
	if err != nil {
		return "", fmt.Errorf("%w; set ROLLBOOK_BIN to a binary", err)
	}
	// Build into the checkout, so that go can skip linking when nothing has changed, and other checkouts do
	// not overwrite the file.
	path := filepath.Join(root, "bin", "lab", "rollbook")
	err = host.WithHeartbeat(l.options.Progress, "building rollbook", func() error {
		_, err := host.Output(ctx, host.GoCommand(root, "build", "-o", path, "./cmd/rollbook"))
		return err
	})
	if err != nil {
		return "", err
	}
	l.rollbook = path
	return path, nil
}

// StartRollbook starts the binary in the background, as [Lab.StartProcess] does.
func (l *Lab) StartRollbook(ctx context.Context, args ...string) (*Process, error) {
	path, err := l.RollbookBinary(ctx)
	if err != nil {
		return nil, err
	}
	return l.StartProcess(exec.Command(path, args...))
}

// RunRollbook runs one rollbook command and waits for it. Its default kubeconfig is [Admin]'s, as an operator's
// would be. A non-zero exit code is not an error.
func (l *Lab) RunRollbook(ctx context.Context, args ...string) (Result, error) {
	path, err := l.RollbookBinary(ctx)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := host.WithDefaultTimeout(ctx)
	defer cancel()
	cmd := exec.Command(path, args...)
	cmd.Env = host.IsolatedEnv(l.Dir, l.Kubeconfig(Admin))
	return host.Capture(ctx, cmd)
}

// StartProcess starts cmd and keeps its log. Its default kubeconfig is that of
// the user [Rollbook], and cmd.Env adds to the lab's environment. Reset and Stop
// kill it.
func (l *Lab) StartProcess(cmd *exec.Cmd) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return nil, errStopped
	}
	cmd.Env = append(host.IsolatedEnv(l.Dir, l.Kubeconfig(Rollbook)), cmd.Env...)
	p, err := host.SpawnLogged(cmd, l.Dir)
	if err == nil {
		l.children = append(l.children, p)
	}
	return p, err
}
