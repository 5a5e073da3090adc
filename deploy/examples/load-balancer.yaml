# Upgrades an ingress proxy, and takes each node out of its load balancers
# before any pod leaves. See docs/guides/load-balancers.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: load-balancer
spec:
  # This DaemonSet needs updateStrategy: OnDelete.
  daemonSets:
  - {namespace: ingress, names: [proxy]}
  # For the load balancers of Services.
  whileClaimed:
    labels: {node.kubernetes.io/exclude-from-external-load-balancers: "true"}
  # For a load balancer outside Kubernetes. Take this out if you have none.
  hooks:
  - name: balancer
    before:
      http: {url: "https://balancer.example.com/nodes"}
    after:
      http: {url: "https://balancer.example.com/nodes"}
    timeout: 10m
  drain:
    # The time that a load balancer needs to notice, and to finish its requests.
    delay: 3m
