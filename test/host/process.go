package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a child process whose output goes to a log file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// Result is the output and exit code of a finished command.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 if a signal ended the command.
	Code int
}

// Spawn starts cmd. On Linux it is killed when this process ends, however that happens.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = childAttributes(cmd.SysProcAttr)
	// A grandchild that inherited the output pipes must not hold up Wait.
	cmd.WaitDelay = time.Second
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel sends the parent-death signal when the thread that forked ends, not the process. Locking the
		// thread keeps the Go runtime from ending it while the child runs.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The outcome is read from ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name(), err)
	}
	return p, nil
}

// SpawnLogged starts cmd with its output in a new file in dir.
func SpawnLogged(cmd *exec.Cmd, dir string) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	p, err := Spawn(cmd)
	if err != nil {
		return nil, err
	}
	p.logPath = log.Name()
	return p, nil
}

// Capture runs cmd and returns its output. A non-zero exit code is not an error.
func Capture(ctx context.Context, cmd *exec.Cmd) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := Spawn(cmd)
	if err != nil {
		return Result{}, err
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		p.Kill()
		err = fmt.Errorf("%s: %w", p.name(), ctx.Err())
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}, err
}

// Output runs cmd, which must succeed, and returns its standard output.
func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	result, err := Capture(ctx, cmd)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("%s %s: exit code %d: %s",
			filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), result.Code, LastLines(result.Stderr))
	}
	return result.Stdout, err
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the process has written so far, to stdout and stderr.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.logPath)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(data)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal. It is not an error if the process has ended.
func (p *Process) Signal(signal os.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal %s: %w", p.name(), err)
	}
	return nil
}

// Kill sends SIGKILL and returns when the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // Fails only if the process has ended.
	<-p.done
}

// Terminate sends SIGTERM and returns the exit code.
func (p *Process) Terminate(ctx context.Context) (int, error) {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return 0, err
	}
	return p.Wait(ctx)
}

// Wait returns the exit code, or -1 if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (int, error) {
	ctx, cancel := WithDefaultTimeout(ctx)
	defer cancel()
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("wait for %s to exit: %w", p.name(), ctx.Err())
	}
}

// WaitUntil is like the function [Wait], but fails at once, with the end of
// the log, if the process exits first.
func (p *Process) WaitUntil(ctx context.Context, check func(context.Context) error) error {
	died := false
	err := Wait(ctx, func(ctx context.Context) error {
		exited := p.Exited()
		err := check(ctx)
		if died = err != nil && exited; died {
			return nil
		}
		return err
	})
	if died {
		return p.ExitError()
	}
	if err != nil {
		return fmt.Errorf("%w\nthe log of %s ends:\n%s", err, p.name(), LastLines(p.Log()))
	}
	return nil
}

// ExitError returns an error with the process's exit status and the last lines of its log.
func (p *Process) ExitError() error {
	return fmt.Errorf("%s ended (%s); its log ends:\n%s", p.name(), p.cmd.ProcessState, LastLines(p.Log()))
}

// LastLines returns the last lines of a log, for use in an error message.
func LastLines(text string) string {
	const keep = 20
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
