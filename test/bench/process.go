package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

// waitTimeout limits any one wait.
const waitTimeout = 15 * time.Minute

// process is a program that runs beside the benchmark.
type process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// command clears the environment, so that a program sees neither this machine's kubeconfig nor settings of the Go runtime.
func (b *bench) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"HOME=" + b.dir, "KUBECONFIG=" + filepath.Join(b.dir, "none")}
	return cmd
}

func (b *bench) spawn(name string, cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, log: filepath.Join(b.dir, name+".log"), done: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // The outcome is read from ProcessState.
		close(p.done)
	}()
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // Fails only if the process has ended.
	<-p.done
}

// watched returns a context that ends with the process, or after waitTimeout.
func (p *process) watched(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, fail := context.WithCancelCause(ctx)
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	go func() {
		select {
		case <-p.done:
			text, _ := os.ReadFile(p.log)
			fail(fmt.Errorf("%s ended (%s); its log ends:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, text[max(0, len(text)-2000):]))
		case <-ctx.Done():
			fail(nil)
		}
	}()
	return ctx, cancel
}

// until polls for as long as the process lives.
func (p *process) until(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := p.watched(ctx)
	defer cancel()
	if err := lab.Wait(ctx, check); err != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	return nil
}

func (p *process) untilLogged(ctx context.Context, words string) error {
	return p.until(ctx, func(context.Context) error {
		text, err := os.ReadFile(p.log)
		if err == nil && !strings.Contains(string(text), words) {
			return fmt.Errorf("%s does not say %q", p.log, words)
		}
		return err
	})
}

// usage is what a process has used so far.
type usage struct {
	cpu time.Duration
	// resident is in MiB.
	resident float64
}

func (p *process) usage() (usage, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		return usage{}, fmt.Errorf("cannot read a process's CPU time and memory, which needs Linux: %w", err)
	}
	// proc_pid_stat(5) numbers the fields from 1, and the third follows the name in brackets.
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	field := func(n int) int {
		value, _ := strconv.Atoi(fields[n-3])
		return value
	}
	const tick = 10 * time.Millisecond
	return usage{cpu: time.Duration(field(14)+field(15)) * tick, resident: float64(field(24)*os.Getpagesize()) / (1 << 20)}, nil
}

// controller is a running rollbook.
type controller struct {
	*process
	api      *client.Client
	url      string
	profiled bool
}

func (b *bench) startController(ctx context.Context, name, journal, kubeconfig string, flags ...string) (*controller, error) {
	address, err := lab.FreeAddress()
	if err != nil {
		return nil, err
	}
	c := &controller{url: "http://" + address, profiled: b.profile != ""}
	if c.api, err = client.New(c.url, nil); err != nil {
		return nil, err
	}
	cmd := b.command(ctx, b.rollbook, "run", "--journal", journal, "--kubeconfig", kubeconfig, "--listen", address)
	cmd.Args = append(cmd.Args, flags...)
	if c.profiled {
		cmd.Env = append(cmd.Env, "BENCH_PROFILE="+filepath.Join(b.profile, name))
	}
	c.process, err = b.spawn(name, cmd)
	return c, err
}

// untilRollout waits until the view is synced and the one rollout is as wanted.
func (c *controller) untilRollout(ctx context.Context, wanted func(client.Rollout) bool) error {
	return c.until(ctx, func(ctx context.Context) error {
		list, err := c.api.Rollouts(ctx)
		if err == nil && (!list.Synced || len(list.Items) != 1 || !wanted(list.Items[0])) {
			return fmt.Errorf("rollbook says %+v", *list)
		}
		return err
	})
}

// stop ends rollbook cleanly, so that the next one need not wait for the Lease.
func (c *controller) stop(ctx context.Context) error {
	if c.profiled {
		if err := errors.Join(c.cmd.Process.Signal(syscall.SIGUSR1), c.untilLogged(ctx, "profiles written")); err != nil {
			return err
		}
	}
	if err := c.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if <-c.done; !c.cmd.ProcessState.Success() {
		return fmt.Errorf("rollbook did not stop cleanly (%s); run with -keep to read its log", c.cmd.ProcessState)
	}
	return nil
}

// pause sleeps. Use it only where the delay is part of the measurement or of the load.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
