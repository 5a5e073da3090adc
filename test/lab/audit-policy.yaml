apiVersion: audit.k8s.io/v1
kind: Policy
omitManagedFields: true
rules:
# The bodies give the UID of the pod that a request targets, and the resourceVersion that a write to a node produced.
- level: RequestResponse
  users: ["system:serviceaccount:rollbook:rollbook", alice, bob]
  verbs: [create, update, patch, delete]
  resources:
  - {group: "", resources: [nodes, pods, pods/eviction]}
- level: Metadata
  users: ["system:serviceaccount:rollbook:rollbook", alice, bob]
- level: None
