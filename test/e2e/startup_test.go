package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestStartupFailsWithoutTheCRDAndSaysHowToInstallIt(t *testing.T) {
	// This test runs without a witness, because the witness needs the CRD too.
	c := &cluster{Lab: labtest.New(t), t: t, ctx: t.Context()}
	t.Cleanup(func() { require.NoError(t, c.ApplyFiles(context.Background(), crdFolder)) })
	_, err := c.Kubectl(c.ctx, "delete", "--filename", crdFolder)
	c.must(err)
	c.must(lab.Wait(c.ctx, func(context.Context) error {
		_, err := c.Client.Discovery().ServerResourcesForGroupVersion(lab.NodeRollouts.GroupVersion().String())
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New("the group is still served"), err)
	}))

	line := c.newController().startExpectingFailure()
	assert.Contains(t, line, "no NodeRollout CRD")
	assert.Contains(t, line, "kubectl apply")
}

func TestAFirstStartupFailsIfTheClusterIsUnreachable(t *testing.T) {
	c := newCluster(t)
	proxy := c.useProxy()
	proxy.Close()

	assert.Contains(t, c.rollbook.startExpectingFailure(), "cannot reach the cluster at "+proxy.Config(lab.Rollbook).Host)
}

func TestStartupFailsIfTheJournalFolderIsNotWritable(t *testing.T) {
	c := newCluster(t)
	// File permissions do not stop root, so put a regular file where the journal's parent folder should be.
	file := filepath.Join(t.TempDir(), "file")
	c.must(os.WriteFile(file, nil, 0o600))
	c.rollbook.journal = filepath.Join(file, "journal")
	assert.Contains(t, c.rollbook.startExpectingFailure(), "cannot write journal "+c.rollbook.journal)

	if os.Geteuid() != 0 {
		c.rollbook.journal = t.TempDir()
		c.must(os.Chmod(c.rollbook.journal, 0o500))
		assert.Contains(t, c.rollbook.startExpectingFailure(), "writable")
	}
	assert.Empty(t, c.requests(func(lab.Request) bool { return true }))
}

func TestAJournalInUseCannotBeOpenedByASecondControllerOrAReader(t *testing.T) {
	c := newCluster(t)
	c.rollbook.start()

	second := c.newController()
	second.journal = c.rollbook.journal
	assert.Contains(t, second.startExpectingFailure(), fmt.Sprintf("in use by pid %d", c.rollbook.PID()))

	offline := c.cli("status", "--journal", c.rollbook.journal)
	assert.Equal(t, 1, offline.Code)
	assert.Contains(t, offline.Stderr, "in use")
	assert.Contains(t, offline.Stderr, "--server")
	assert.NoError(t, c.rollbook.ready(c.ctx))
}

func TestStartupFailsOnAnotherClustersJournalAndNamesBothClusters(t *testing.T) {
	c := newCluster(t)
	const other = "0b5e7c1a-0000-4000-8000-000000000000"
	foreign, err := journal.Open(c.rollbook.journal, journal.Options{})
	c.must(err)
	c.must(errors.Join(foreign.Bind(other), foreign.Close()))
	system, err := c.Client.CoreV1().Namespaces().Get(c.ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	c.must(err)

	line := c.rollbook.startExpectingFailure()
	assert.Contains(t, line, other)
	assert.Contains(t, line, string(system.UID))
	assert.Empty(t, c.requests(func(r lab.Request) bool { return r.Resource == "leases" }))
}
