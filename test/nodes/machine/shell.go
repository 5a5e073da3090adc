package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/rollbook/rollbook/test/host"
)

const (
	shellPort = "2222"
	exitMark  = "\nexit code "

	shellSocket = "[Socket]\nListenStream=0.0.0.0:" + shellPort + "\nAccept=yes\nTriggerLimitBurst=0\n"
	// With no default dependencies, a script can run early in a boot and late in a shutdown.
	shellService = `[Unit]
DefaultDependencies=no
CollectMode=inactive-or-failed
[Service]
ExecStart=/bin/bash /run/lab-shell
StandardInput=socket
Environment=HOME=/root
`
	shellScript = `bash -euo pipefail -c "$(cat)" </dev/null 2>&1; printf '` + exitMark + `%d' $?`
)

// installShellService adds the systemd units that run the scripts sent by [Machine.Run].
func installShellService() error {
	const units = "/run/systemd/system/"
	return errors.Join(
		os.MkdirAll(units+"sockets.target.wants", 0o755),
		os.WriteFile("/run/lab-shell", []byte(shellScript), 0o644),
		os.WriteFile(units+"lab-shell.socket", []byte(shellSocket), 0o644),
		os.WriteFile(units+"lab-shell@.service", []byte(shellService), 0o644),
		os.Symlink("../lab-shell.socket", units+"sockets.target.wants/lab-shell.socket"),
	)
}

// Run has the node run a bash script as its root, and returns all that it
// printed. The script stops at the first command that fails, which is an error.
func (m *Machine) Run(ctx context.Context, script string) (string, error) {
	answer, err := m.sendScript(ctx, script)
	end := strings.LastIndex(answer, exitMark)
	if err != nil || end < 0 {
		return answer, errors.Join(fmt.Errorf("node %s did not answer in full: %s", m.Name, host.LastLines(answer)), err)
	}
	output, code := answer[:end], answer[end+len(exitMark):]
	if code != "0" {
		first, _, _ := strings.Cut(script, "\n")
		return output, fmt.Errorf("on node %s, %q: exit code %s: %s", m.Name, first, code, host.LastLines(output))
	}
	return output, nil
}

// Reboot has the node begin a clean reboot, and does not wait for it.
func (m *Machine) Reboot(ctx context.Context) error { return m.runAfterReply(ctx, "systemctl reboot") }

// PowerOff has the node begin a clean shutdown, and does not wait for it.
func (m *Machine) PowerOff(ctx context.Context) error {
	return m.runAfterReply(ctx, "systemctl poweroff")
}

// runAfterReply runs a command after the shell has replied and exited. A shutdown could otherwise kill the
// shell before it replies.
func (m *Machine) runAfterReply(ctx context.Context, command string) error {
	_, err := m.Run(ctx, `systemd-run sh -c "tail --pid=$PPID --sleep-interval=0.02 --follow /dev/null; `+command+`"`)
	return err
}

func (m *Machine) sendScript(ctx context.Context, script string) (string, error) {
	ctx, cancel := host.WithDefaultTimeout(ctx)
	defer cancel()
	conn, err := m.Network.Dial(ctx, "tcp", net.JoinHostPort(m.Index.Address(), shellPort))
	if err != nil {
		return "", err
	}
	// This also closes the connection on return, because the deferred cancel ends ctx.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, script); err != nil {
		return "", err
	}
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), errors.Join(err, ctx.Err())
}
