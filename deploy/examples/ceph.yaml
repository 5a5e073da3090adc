# Reboots the nodes of a Rook cluster one at a time, each once Ceph is healthy, and with noout set.
# It starts as soon as it is applied. It needs a right and a Secret: see docs/guides/storage.md.
# It also needs the chart's jobs: {enabled: true}; read docs/security.md#jobs first.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: ceph
spec:
  # noout is one flag for all of Ceph, so the first node to finish would unset it for the others.
  maxParallel: 1
  gates:
  - name: ceph
    # Rook refreshes this status once a minute.
    for: 2m
    objects:
      apiVersion: ceph.rook.io/v1
      kind: CephCluster
      namespace: rook-ceph
      expression: object.status.ceph.health == "HEALTH_OK"
  drain:
    rules:
    # Rook's pods have emptyDir volumes, which hold none of Ceph's data.
    - {namespaces: [rook-ceph], action: Force}
  hooks:
  - name: noout
    before:
      job:
        spec:
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 2016
            seccompProfile: {type: RuntimeDefault}
          containers:
          - name: ceph
            image: quay.io/ceph/ceph:v20
            command: [ceph, --id, rollbook, osd, set, noout]
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts: [{name: config, mountPath: /etc/ceph, readOnly: true}]
          volumes: [{name: config, secret: {secretName: ceph-noout}}]
    after:
      job:
        spec:
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 2016
            seccompProfile: {type: RuntimeDefault}
          containers:
          - name: ceph
            image: quay.io/ceph/ceph:v20
            command: [ceph, --id, rollbook, osd, unset, noout]
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts: [{name: config, mountPath: /etc/ceph, readOnly: true}]
          volumes: [{name: config, secret: {secretName: ceph-noout}}]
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
