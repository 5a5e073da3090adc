package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/client"
)

func blockedNode(name, reason, cause, remedy string) client.Node {
	return client.Node{Name: name, Phase: "Pending", Reason: reason, Cause: cause, Remedy: remedy, Message: cause + " " + remedy}
}

func cordonedNode(name string) client.Node {
	return blockedNode(name, "Cordoned", "Someone else cordoned the node.", "To lift the cordon: kubectl uncordon "+name)
}

func nodeLines(message string, nodes ...client.Node) string {
	lines := progressLines(client.Rollout{Message: message, Blocked: nodes}, time.Now())
	return strings.Join(fit(lines[2:]), "\n")
}

func TestStatusGivesEachCauseAndAdviceOnce(t *testing.T) {
	assert.Equal(t, `
  NODE  PHASE    FOR  REASON        MESSAGE
  n1    Pending  -    Cordoned      Someone else cordoned the node.
  n3    Pending  -    Cordoned      Likewise.
  n2    Pending  -    EmptyDir      Pod a has an emptyDir.
  n4    Pending  -    EmptyDir      Pod b has an emptyDir.
  n5    Pending  -    NoController  Pod c is bare. Remove it.

  For n1, and likewise for n3: To lift the cordon: kubectl uncordon n1
  For n2 and n4: Set drain.deleteEmptyDirData.`, nodeLines("",
		cordonedNode("n1"), blockedNode("n2", "EmptyDir", "Pod a has an emptyDir.", "Set drain.deleteEmptyDirData."),
		cordonedNode("n3"), blockedNode("n4", "EmptyDir", "Pod b has an emptyDir.", "Set drain.deleteEmptyDirData."),
		blockedNode("n5", "NoController", "Pod c is bare.", "Remove it.")))
}

func TestStatusDoesNotRepeatTheAdviceOfTheHeadline(t *testing.T) {
	assert.NotContains(t, nodeLines("n3 is cordoned. "+cordonedNode("n3").Remedy, cordonedNode("n1"), cordonedNode("n3")), "uncordon")
	assert.Contains(t, nodeLines("n10 is cordoned. "+cordonedNode("n10").Remedy, cordonedNode("n2")), "kubectl uncordon n2")
}

func TestStatusShowsTheMessageOfANodeThatHasNoCauseApart(t *testing.T) {
	first, second := cordonedNode("n1"), cordonedNode("n2")
	first.Cause, first.Remedy, second.Cause, second.Remedy = "", "", "", ""
	assert.Equal(t, `
  NODE  PHASE    FOR  REASON    MESSAGE
  n1    Pending  -    Cordoned  Someone else cordoned the node. To lift the cordon: kubectl uncordon n1
  n2    Pending  -    Cordoned  Likewise.`, nodeLines("", first, second))
}
