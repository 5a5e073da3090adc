# For rollouts with nodeVersion.job, validation.job, prepare.job or a hook with a job. Apply it in rollbook's own namespace.
# The chart uses the same rules when jobs.enabled is set.
# With this Role, anyone who may write a NodeRollout can run any pod that this namespace admits, on any node.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollbook-jobs
rules:
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
