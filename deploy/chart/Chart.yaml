apiVersion: v2
name: rollbook
description: Upgrades what runs on Kubernetes nodes, a few nodes at a time, with a journal of it all
type: application
version: 0.1.0
appVersion: devel
# Without the -0, a managed cluster's v1.31.4-eks-abc would be refused as a pre-release.
kubeVersion: ">=1.31.0-0"
keywords: [daemonset, drain, node, rollout, upgrade]
