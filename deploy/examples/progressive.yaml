# Upgrades a driver on one canary, a tenth of the fleet and then the rest, on
# weeknights and while no critical alert fires: docs/guides/progressive.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: progressive
spec:
  daemonSets:
  - {namespace: gpu, names: [driver]}
  maxParallel: 3
  waves:
  - name: canary
    size: 1
    nodeSelector:
      matchLabels: {example.com/canary: "true"}
    soak: 2h
    approval: Manual
  - {name: early, size: 10%, soak: 30m}
  topology:
  - {key: topology.kubernetes.io/zone, maxUnavailable: 1}
  windows:
  - {days: [Mon-Thu], start: "22:00", end: "04:00", timeZone: Europe/Berlin}
  gates:
  - name: alerts
    prometheus:
      url: http://prometheus-operated.monitoring.svc:9090
      query: ALERTS{severity="critical", alertstate="firing", alertname!~"Rollbook.*"}
