# What the simulated kubelets do. A test picks a behaviour through the pod:
#
#   image contains "crash"        CrashLoopBackOff after 12 restarts
#   image contains "unpullable"   ErrImagePull and then ImagePullBackOff, stays Pending; so does "typo"
#   a capital in the image's name InvalidImageName, stays Pending
#   more CPUs than a node has     Failed with OutOfcpu
#   annotation lab/start: 2s      time from binding to Ready
#   annotation lab/stop: 30s      time from deletion to a terminal phase
#   annotation lab/unmount: 5s    time from then until the pod is gone
#   annotation lab/manual         the test sets the status; this also works on a node
#
# rollbook's pull pods start by the stages in stages-pull.yaml.
#
# kwok patches a pod by name, some time after reading it. A patch that includes the resourceVersion
# cannot overwrite what a test wrote meanwhile, or change a StatefulSet's next pod of the same name.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-reports-ready
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.metadata.annotations["lab/manual"]', operator: DoesNotExist}
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      conditions:
      - type: Ready
        status: "True"
        reason: KubeletReady
        lastHeartbeatTime: {{ Now | Quote }}
        lastTransitionTime: {{ Now | Quote }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-starts
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: NotIn, values: [/proc/rollbook-pull]}
    - {key: '.metadata.annotations["lab/manual"]', operator: DoesNotExist}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
    - {key: '[.spec.containers[].image] | join(" ") | test("crash|unpullable|typo|(^| )[^: ]*[A-Z]") | tostring', operator: In, values: ["false"]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["lab/start"]'}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      startTime: {{ $now }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
      - {type: ContainersReady, status: "True", reason: null, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "True", reason: null, lastTransitionTime: {{ $now }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: true
        restartCount: 0
        state: {running: {startedAt: {{ $now }}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-crash-loops
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: NotIn, values: [/proc/rollbook-pull]}
    - {key: '.metadata.annotations["lab/manual"]', operator: DoesNotExist}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
    - {key: '[.spec.containers[].image] | join(" ") | test("crash") and (test("unpullable|typo") | not) | tostring', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["lab/start"]'}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      startTime: {{ $now }}
      conditions:
      - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 12
        state: {waiting: {reason: CrashLoopBackOff}}
        lastState: {terminated: {exitCode: 1, reason: Error}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-cannot-pull
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: NotIn, values: [/proc/rollbook-pull]}
    - {key: '.metadata.annotations["lab/manual"]', operator: DoesNotExist}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.containerStatuses, operator: DoesNotExist}
    - {key: '[.spec.containers[].image] | join(" ") | test("unpullable|typo|(^| )[^: ]*[A-Z]") | tostring', operator: In, values: ["true"]}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      conditions:
      - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        {{ if regexMatch "^[^:]*[A-Z]" .image }}
        state: {waiting: {reason: InvalidImageName, message: repository name must be lowercase}}
        {{ else }}
        state: {waiting: {reason: ErrImagePull, message: not found}}
        {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-backs-off-from-pulling
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: NotIn, values: [/proc/rollbook-pull]}
    - {key: '.status.containerStatuses[0].state.waiting.reason', operator: In, values: [ErrImagePull]}
    - {key: '.metadata.annotations["lab/manual"]', operator: DoesNotExist}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
  steps:
  - patch:
      subresource: status
      template: |
        metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
        status:
          containerStatuses:
          {{ range .spec.containers }}
          - name: {{ .name | Quote }}
            image: {{ .image | Quote }}
            ready: false
            restartCount: 0
            state: {waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q: ErrImagePull: not found" .image | Quote }} }}
          {{ end }}
---
# Only a pod that bypassed the scheduler gets here. The weight puts this before the other stages.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-is-refused
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  weight: 1
  selector:
    matchExpressions:
    - {key: .status.phase, operator: In, values: [Pending]}
    - {key: '.metadata.annotations["lab/manual"]', operator: DoesNotExist}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - key: '[.spec.containers[].resources.requests.cpu // "0"] | any(endswith("k") or (endswith("m") | not) and tonumber > 64) | tostring'
      operator: In
      values: ["true"]
  next:
    statusTemplate: |
      phase: Failed
      reason: OutOfcpu
      message: "Pod was rejected: Node didn't have enough resource: cpu"
---
# A running pod with restartPolicy Always exits with 0 when it is deleted. Any other pod fails.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-stops
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: NotIn, values: [Succeeded, Failed]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["lab/stop"]'}
  steps:
  - patch:
      subresource: status
      template: |
        {{ $now := Now | Quote }}
        {{ $clean := and (eq .status.phase "Running") (eq .spec.restartPolicy "Always") }}
        metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
        status:
          phase: {{ ternary "Succeeded" "Failed" $clean }}
          conditions:
          - {type: ContainersReady, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }}}
          - {type: Ready, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }}}
          containerStatuses:
          {{ range .status.containerStatuses }}
          - name: {{ .name | Quote }}
            image: {{ .image | Quote }}
            ready: false
            restartCount: {{ .restartCount }}
            state: {terminated: {exitCode: {{ ternary 0 143 $clean }}, reason: {{ ternary "Completed" "Error" $clean }}, finishedAt: {{ $now }}}}
          {{ end }}
---
# Like a kubelet, this ends the grace period and leaves finalizers to their owners.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-is-removed
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: In, values: [Succeeded, Failed]}
    # kwok deletes by name, so a second delete could hit a StatefulSet's next pod.
    - {key: '.metadata.deletionGracePeriodSeconds > 0 | tostring', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["lab/unmount"]'}
  next:
    delete: true
