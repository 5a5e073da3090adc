package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/compat"
	"github.com/rollbook/rollbook/internal/manifest"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import -f FILE",
		Short: "Turn another tool's upgrade policy into a NodeRollout",
		Long: `Print a NodeRollout for each ClusterPolicy or NVIDIADriver of NVIDIA's GPU Operator,
NicClusterPolicy or NicNodePolicy of its Network Operator, Plan of
system-upgrade-controller, and DaemonSet of kured. It needs no cluster.

Read the warnings on stderr: they say what differs, and what to turn off first.`,
		Example: `  kubectl get clusterpolicies.nvidia.com,nvidiadrivers -o yaml | rollbook import -f - > rollout.yaml
  kubectl -n kube-system get daemonset kured -o yaml | rollbook import -f -
  rollbook import -f k3s-plans.yaml | rollbook plan -f -`,
	}
	input := addFilesFlag(cmd)
	namespace := cmd.Flags().StringP("namespace", "n", "", "where NVIDIA's operator runs, if the policy does not say")
	format := addOutputFlagFor(cmd, "yaml or json", yamlOutput, jsonOutput)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		objects, err := input.read(cmd)
		if err != nil {
			return err
		}
		rollouts, warnings, err := importAll(objects, *namespace)
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			note(cmd, "warning: "+warning)
		}
		if len(rollouts) == 0 {
			return errors.New("no policy in the input upgrades anything, so there is no rollout")
		}
		if !slices.ContainsFunc(rollouts, func(r v1alpha1.NodeRollout) bool { return r.Spec.NodeVersion == nil }) {
			noteNamespace(cmd, "it says where NVIDIA's operator runs, and the input has no policy of NVIDIA's")
		}
		return printRollouts(cmd.OutOrStdout(), rollouts, *format == jsonOutput)
	}
	return cmd
}

func importAll(objects []manifest.Object, namespace string) (rollouts []v1alpha1.NodeRollout, warnings []string, err error) {
	importer := compat.NewImporter(objects, namespace)
	for _, o := range objects {
		result, err := importer.Import(o)
		if err != nil {
			return nil, nil, err
		} else if result == nil {
			continue
		}
		for _, warning := range result.Warnings {
			warnings = append(warnings, o.String()+": "+warning)
		}
		r := result.Rollout
		if r == nil {
			continue
		}
		if slices.ContainsFunc(rollouts, func(other v1alpha1.NodeRollout) bool { return other.Name == r.Name }) {
			return nil, nil, o.Wrap(fmt.Errorf("an earlier object also became NodeRollout %s; import them one at a time, and rename one", r.Name))
		}
		if err := validateImported(r); err != nil {
			return nil, nil, o.Wrap(fmt.Errorf("its NodeRollout would be refused: %w", err))
		}
		rollouts = append(rollouts, *r)
	}
	if len(rollouts)+len(warnings) == 0 {
		return nil, nil, nothingToRead("ClusterPolicy.nvidia.com, NVIDIADriver, NicClusterPolicy, NicNodePolicy, Plan.upgrade.cattle.io or DaemonSet of kured", objects, "give one as kubectl get -o yaml prints it")
	}
	return rollouts, warnings, nil
}

// validateImported reads a rollout back as plan would. That catches invalid
// values that were copied from the policy without being parsed.
func validateImported(r *v1alpha1.NodeRollout) error {
	data, err := compat.WithSampleValues(r)
	if err != nil {
		return err
	}
	objects, err := manifest.Read(r.Name, bytes.NewReader(data))
	if err == nil {
		_, _, err = readRollout(objects[0])
	}
	return err
}

func printRollouts(w io.Writer, rollouts []v1alpha1.NodeRollout, asJSON bool) error {
	if asJSON && len(rollouts) == 1 {
		return printJSON(w, rollouts[0])
	} else if asJSON {
		return printJSON(w, v1alpha1.NodeRolloutList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: rollouts})
	}
	var documents [][]byte
	for _, r := range rollouts {
		document, err := yaml.Marshal(r)
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	_, err := w.Write(bytes.Join(documents, []byte("---\n")))
	return err
}
