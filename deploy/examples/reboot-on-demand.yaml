# Drains and reboots each node that asks for it, whenever it asks. Install the
# chart with sentinel.enabled and jobs.enabled. See docs/reboots.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: reboot-on-demand
spec:
  nodeVersion:
    when: RebootRequired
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
  maxParallel: 1
