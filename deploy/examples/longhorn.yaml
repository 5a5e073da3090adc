# Reboots the nodes of a Longhorn cluster one at a time, each once the attached volumes are healthy.
# It starts as soon as it is applied. It needs a right: see docs/guides/storage.md.
# It also needs the chart's jobs: {enabled: true}; read docs/security.md#jobs first.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: longhorn
spec:
  maxParallel: 1
  gates:
  - name: longhorn
    for: 1m
    objects:
      apiVersion: longhorn.io/v1beta2
      kind: Volume
      namespace: longhorn-system
      expression: object.status.state != "attached" || object.status.robustness == "healthy"
  drain:
    rules:
    # An instance manager of the V2 data engine has an emptyDir for its huge pages.
    - {namespaces: [longhorn-system], action: Force}
  # This part is the same as in reboot.yaml. Any other target works too.
  nodeVersion:
    # This can be any name. Change it to reboot every node again.
    version: round-1
    verify: Reboot
    job:
      spec:
        # So that the pod starts even where the pod network is broken.
        hostNetwork: true
        hostPID: true
        automountServiceAccountToken: false
        containers:
        - name: reboot
          # Only nsenter comes from the image. The script runs the host's programs.
          image: busybox:1.37
          securityContext: {privileged: true}
          env:
          - name: POD_UID
            valueFrom:
              fieldRef: {fieldPath: metadata.uid}
          command: [nsenter, -t, "1", -m, --, /bin/sh, -c]
          # Kubernetes rewrites $(NAME) and $$ in args, so the script uses neither.
          args:
          - |
            set -eux

            # A kubelet that has lost its record of this pod could start it again after the boot.
            mark=/var/lib/rollbook-reboot
            if grep -qsxF "$POD_UID" "$mark"; then
              echo "this pod has already asked for its reboot"
              exit 0
            fi
            echo "$POD_UID" >"$mark"
            sync "$mark"

            # It returns once the reboot is queued. rollbook waits for the new boot ID.
            systemctl reboot
