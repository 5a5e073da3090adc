// Demo upgrades a driver DaemonSet on a temporary cluster, and then shows what happened, using only the journal.
// Run it from the root of the checkout, as "make demo" does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/rollbook/rollbook/test/lab"
)

const (
	binary     = "bin/rollbook"
	journalDir = "demo-journal"
)

func main() {
	keep := flag.Bool("keep", false, "keep the cluster and rollbook up until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *keep)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil {
		if interrupted {
			err = errors.New("interrupted")
		}
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool) (err error) {
	heading("Starting a Kubernetes control plane on loopback. Its nodes are simulated: no container runs.")
	l, err := lab.Start(ctx, lab.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	if err := populate(ctx, l); err != nil {
		return err
	}
	if err := plan(ctx, l); err != nil {
		return err
	}
	heading("Installing the CRD, starting rollbook and applying the NodeRollout. Each node pulls the image before it is cordoned.")
	if err := l.ApplyFiles(ctx, "deploy/crd"); err != nil {
		return err
	}
	controller, server, err := startController(l)
	if err != nil {
		return err
	}
	if err := runRollout(ctx, l, server); err != nil {
		return fmt.Errorf("%w\nrollbook's log:\n%s", err, controller.Log())
	}
	if keep {
		return keepRunning(ctx, l, controller, server)
	}
	if _, err := controller.Terminate(ctx); err != nil {
		return err
	}
	heading("rollbook has stopped. The rest comes from its journal.")
	if err := showJournal(ctx, "--journal", journalDir); err != nil {
		return err
	}
	heading("The journal stays in ./" + journalDir + ". make demo KEEP=1 keeps the cluster up too. Try:")
	suggestCommands("--journal " + journalDir)
	return showImpact(ctx, "--journal", journalDir)
}

func suggestCommands(source string) {
	for _, command := range []string{"why " + cordonedNode, "replay " + rolloutName, "audit"} {
		fmt.Printf("  %s %s %s\n", binary, command, source)
	}
}

func startController(l *lab.Lab) (*lab.Process, string, error) {
	// A journal belongs to one cluster, so the previous demo's journal cannot be reused.
	if err := os.RemoveAll(journalDir); err != nil {
		return nil, "", err
	}
	address, err := lab.FreeAddress()
	if err != nil {
		return nil, "", err
	}
	cmd := exec.Command(binary, "run", "--journal", journalDir, "--listen", address, "--kubeconfig", l.Kubeconfig(lab.Rollbook))
	controller, err := l.StartProcess(cmd)
	return controller, "http://" + address, err
}

func plan(ctx context.Context, l *lab.Lab) error {
	heading("Changing the driver's image to " + mistypedImage + ", and planning this NodeRollout. Nothing is installed yet.")
	fmt.Println(rollout)
	if err := l.SetImage(ctx, "gpu", "driver", mistypedImage); err != nil {
		return err
	}
	if err := l.WaitDaemonSetsObserved(ctx); err != nil {
		return err
	}
	return runCommand(ctx, []string{"KUBECONFIG=" + l.Kubeconfig(lab.Admin)}, "plan", "-f", "-")
}

// runRollout lets the first run stall on the mistyped tag, and then corrects the tag.
func runRollout(ctx context.Context, l *lab.Lab, server string) error {
	if err := l.Apply(ctx, []byte(rollout)); err != nil {
		return err
	}
	if _, err := l.Kubectl(ctx, "wait", "noderollout/"+rolloutName, "--for=jsonpath={.status.phase}=Stalled", "--timeout=10m"); err != nil {
		return err
	}
	heading("That tag does not exist, so the run stalls before it has cost anything.")
	for _, command := range []string{"status", "impact"} {
		if err := runCommand(ctx, nil, command, "--server", server); err != nil {
			return err
		}
	}
	heading("Correcting the image to " + newImage + ". The rollout goes on by itself.")
	if err := l.SetImage(ctx, "gpu", "driver", newImage); err != nil {
		return err
	}
	return runCommand(ctx, []string{"KUBECONFIG=" + l.Kubeconfig(lab.Admin)}, "wait", rolloutName, "--image", newImage, "--timeout", "10m")
}

func showJournal(ctx context.Context, source ...string) error {
	for _, args := range [][]string{
		{"events", "--rollout", rolloutName, "--node", shownNode},
		{"status"},
		{"journal", "verify"},
	} {
		if err := runCommand(ctx, nil, append(args, source...)...); err != nil {
			return err
		}
	}
	return nil
}

func showImpact(ctx context.Context, source ...string) error {
	heading("What the upgrade cost:")
	return runCommand(ctx, nil, append([]string{"impact", rolloutName}, source...)...)
}

func keepRunning(ctx context.Context, l *lab.Lab, controller *lab.Process, server string) error {
	if err := showJournal(ctx, "--server", server); err != nil {
		return err
	}
	if err := showImpact(ctx, "--server", server); err != nil {
		return err
	}
	heading("The cluster stays up until you press Ctrl-C. In another terminal:")
	fmt.Printf("  export KUBECONFIG=%s\n", l.Kubeconfig(lab.Admin))
	fmt.Println("  kubectl get noderollouts")
	fmt.Println("  kubectl -n gpu set image daemonset/driver '*=driver:crash'   # fails the canary, and halts")
	fmt.Printf("  %s rollback %s --reason 'it crashes'       # repairs it\n", binary, rolloutName)
	fmt.Printf("  %s status --watch --server %s\n", binary, server)
	suggestCommands("--server " + server)
	<-ctx.Done()
	_, err := controller.Terminate(context.WithoutCancel(ctx))
	return err
}

// runCommand prints a rollbook command and runs it, with its output on the demo's terminal.
func runCommand(ctx context.Context, env []string, args ...string) error {
	fmt.Printf("\n$ %s %s\n", binary, strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, binary, args...)
	// Only "plan -f -" reads stdin.
	cmd.Stdin = strings.NewReader(rollout)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), env...)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("rollbook %s: %w", args[0], err)
	}
	return nil
}

func heading(text string) { fmt.Printf("\n==> %s\n", text) }
