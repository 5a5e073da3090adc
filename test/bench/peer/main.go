// Command peer upgrades a driver DaemonSet with NVIDIA's k8s-operator-libs, for the benchmark to
// compare rollbook with. It gives the library its best case: no client rate limit, no Events, no
// log, and a pass every 100 ms. It is a module of its own to keep the library out of the others.
//
// With -requestor the library asks for each node with a NodeMaintenance, and neither cordons nor drains.
// The end-to-end tests use that as a real client of rollbook.
//
// It prints "settled" whenever every node has reached upgrade-done, and runs until it is killed.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/NVIDIA/k8s-operator-libs/api/upgrade/v1alpha1"
	"github.com/NVIDIA/k8s-operator-libs/pkg/upgrade"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the lab's kubeconfig `file` (required)")
	namespace := flag.String("namespace", "", "the DaemonSet's namespace")
	app := flag.String("app", "", "the DaemonSet's app label")
	parallel := flag.Int("parallel", 1, "nodes at a time")
	requestor := flag.String("requestor", "", "ask for nodes under this requestor `ID`, in the DaemonSet's namespace")
	flag.Parse()
	// With no path, client-go would look for a cluster by itself.
	if *kubeconfig == "" {
		log.Fatal("name the lab's kubeconfig with -kubeconfig")
	}
	log.Fatal(run(context.Background(), *kubeconfig, *namespace, *app, *requestor, *parallel))
}

func run(ctx context.Context, kubeconfig, namespace, app, requestor string, parallel int) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	upgrade.SetDriverName("gpu")
	var options upgrade.StateOptions
	if requestor != "" {
		options.Requestor = upgrade.RequestorOptions{
			UseMaintenanceOperator:    true,
			MaintenanceOPRequestorID:  requestor,
			MaintenanceOPRequestorNS:  namespace,
			NodeMaintenanceNamePrefix: upgrade.DefaultNodeMaintenanceNamePrefix,
		}
	}
	manager, err := upgrade.NewClusterUpgradeStateManager(logr.Discard(), config, &record.FakeRecorder{}, options)
	if err != nil {
		return err
	}
	policy := &v1alpha1.DriverUpgradePolicySpec{
		AutoUpgrade:         true,
		MaxParallelUpgrades: parallel,
		MaxUnavailable:      new(intstr.FromString("100%")),
		DrainSpec:           &v1alpha1.DrainSpec{Enable: true, TimeoutSecond: 300},
	}
	for wasSettled := false; ; time.Sleep(100 * time.Millisecond) {
		// A pass routinely fails while a driver pod is between deletion and creation.
		state, err := manager.BuildState(ctx, namespace, map[string]string{"app": app})
		if err == nil {
			err = manager.ApplyState(ctx, state, policy)
		}
		if err != nil {
			log.Print(err)
			continue
		}
		settled := len(state.NodeStates) == 1 && len(state.NodeStates[upgrade.UpgradeStateDone]) > 0
		if settled && !wasSettled {
			fmt.Println("settled")
		}
		wasSettled = settled
	}
}
