# kured as its chart installs it with every option set, and as kubectl get -o yaml prints that.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: proxy, namespace: ops}
  spec:
    template:
      spec:
        containers:
        - {name: proxy, image: "proxy:1", aFieldOfTomorrow: true}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: ops-kured
    namespace: ops
    creationTimestamp: "2026-03-01T10:00:00Z"
    generation: 4
    resourceVersion: "8112"
  spec:
    selector:
      matchLabels: {app.kubernetes.io/name: kured}
    template:
      metadata:
        creationTimestamp: null
        labels: {app.kubernetes.io/name: kured}
      spec:
        hostPID: true
        nodeSelector: {kubernetes.io/os: linux}
        tolerations:
        - operator: Exists
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: pool, operator: In, values: [web]}]
              - matchExpressions: [{key: pool, operator: In, values: [batch]}]
        volumes:
        - name: sentinel
          hostPath: {path: /run/updates, type: Directory}
        containers:
        - name: kured
          image: kubereboot/kured:1.23.0
          volumeMounts:
          - {name: sentinel, mountPath: /sentinel, readOnly: true}
          env:
          - name: KURED_NODE_ID
            valueFrom:
              fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
          command:
          - /usr/bin/kured
          args:
          - --ds-name=ops-kured
          - --ds-namespace=ops
          - --metrics-host=localhost
          - --metrics-port=9100
          - --lock-ttl=2h
          - --lock-release-delay=5m
          - --alert-filter-regexp=^(Watchdog|Info\w+)$
          - --alert-firing-only=true
          - --alert-filter-match-only=false
          - --blocking-pod-selector=job=backup
          - --blocking-pod-selector=cost=high,tier!=spot
          - --blocking-pod-selector=job in (restore)
          - --end-time=5:30
          - --lock-annotation=example.com/lock
          - --period=10m
          - --force-reboot
          - --drain-grace-period=30
          - --drain-pod-selector=app!=storage
          - --drain-delay=45s
          - --drain-timeout=20m
          - --skip-wait-for-delete-timeout=60
          - --prometheus-url=http://prometheus.monitoring:9090
          - --reboot-days=sa
          - --reboot-days=Sunday,3
          - --pre-reboot-node-labels=serving=false
          - --pre-reboot-node-labels=pool=none
          - --post-reboot-node-labels=serving=true
          - --reboot-sentinel=/sentinel/needs-reboot
          - --reboot-command=/sbin/shutdown -r now
          - --reboot-delay=90s
          - --reboot-method=command
          - --reboot-signal=39
          - --slack-channel=ops
          - --slack-hook-url=https://chat.example.com/services/hush-1
          - --slack-username=reboots
          - --notify-url=slack://hush-2@channel
          - --message-template-drain=Emptying %s
          - --message-template-reboot=Restarting %s
          - --message-template-uncordon=%s is back
          - --start-time=2am
          - --time-zone=Europe/Berlin
          - --annotate-nodes=true
          - --prefer-no-schedule-taint=example.com/reboot
          - --log-format=json
          - --concurrency=2
          - --new-token=hush-3
  status: {numberReady: 3, aFieldOfTomorrow: 1}
