# Upgrades k3s with the project's own upgrade image, the servers first and one
# at a time. Read docs/guides/node-versions.md before you apply it.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: k3s
spec:
  nodeVersion:
    # Include the suffix, because the image's tag needs it.
    version: v1.34.4+k3s1
    job:
      spec:
        hostIPC: true
        hostNetwork: true
        hostPID: true
        automountServiceAccountToken: false
        containers:
        # It copies its k3s binary over the host's and signals k3s, which the
        # init system then starts again.
        - name: upgrade
          # rollbook fills in the version, and replaces + with -.
          image: rancher/k3s-upgrade:$(ROLLBOOK_VERSION)
          args: [upgrade]
          securityContext: {privileged: true}
          volumeMounts:
          - {name: host, mountPath: /host}
        volumes:
        - name: host
          hostPath: {path: /, type: Directory}
  maxParallel: 1
  drain:
    # The metrics-server that k3s ships has an emptyDir. This discards the
    # emptyDir data of every other evicted pod too.
    deleteEmptyDirData: true
