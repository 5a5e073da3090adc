# An agent that fails to start if /var/lib/agent/broken exists on its node. The file does not affect a running agent.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      volumes: [{name: state, hostPath: {path: /var/lib/agent, type: DirectoryOrCreate}}]
      containers:
      - name: agent
        image: busybox:1.37
        args: [-ec, "test ! -e /state/broken; trap 'exit 0' TERM; httpd -f -p 8080 & wait"]
        volumeMounts: [{name: state, mountPath: /state}]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
