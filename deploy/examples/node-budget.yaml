# Limits how many nodes are out of service, across all rollouts and holds.
# See docs/budgets.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeBudget
metadata:
  name: fleet
spec:
  # It counts every node that is claimed, cordoned by anyone, or NotReady.
  maxUnavailable: 10%
  topology:
  - {key: topology.kubernetes.io/zone, maxUnavailable: 2}
  # No node starts in these times, except for a repair. For example:
  # freezes:
  # - {from: "2027-12-20T00:00:00Z", until: "2028-01-04T00:00:00Z", reason: year end}
