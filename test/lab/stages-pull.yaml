# What the simulated kubelets do with rollbook's pull pods, whose command is a path that cannot exist.
# Such a pod has none of its DaemonSet's annotations, so a test picks a behaviour through the image:
#
#   contains "unpullable" or "typo"  ErrImagePull and then ImagePullBackOff, stays Pending
#   ends in "missing-on-node-02"     the same, on that node only
#   a capital in its name            InvalidImageName, stays Pending
#   contains "pull-30s"              the pull takes that long
#
# Once the pod has the annotation lab/pulled, every pull succeeds at once.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pull-pod-begins
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: In, values: [/proc/rollbook-pull]}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
    - {key: .status.containerStatuses, operator: DoesNotExist}
  steps:
  - patch:
      subresource: status
      template: |
        {{ $now := Now | Quote }}
        metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
        status:
          startTime: {{ $now }}
          conditions:
          - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
          - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
          - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
          containerStatuses:
          {{ range .spec.containers }}
          - name: {{ .name | Quote }}
            image: {{ .image | Quote }}
            ready: false
            restartCount: 0
            state: {waiting: {reason: ContainerCreating}}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pull-pod-pulls
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: In, values: [/proc/rollbook-pull]}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
    - key: '(.metadata.annotations["lab/pulled"] != null) as $pulled | any(.status.containerStatuses[]?.state.waiting; . != null and ($pulled or .reason == "ContainerCreating")) | tostring'
      operator: In
      values: ["true"]
  delay:
    durationMilliseconds: 0
    durationFrom:
      expressionFrom: 'if .metadata.annotations["lab/pulled"] then "0s" else [.spec.containers[].image | capture("pull-(?<time>[0-9]+(ms|s|m|h))").time][0] // "0s" end'
  steps:
  - patch:
      subresource: status
      template: |
        {{ $now := Now | Quote }}
        {{ $pulled := dig "metadata" "annotations" "lab/pulled" "" . }}
        {{ $missingHere := print "missing-on-" .spec.nodeName }}
        metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
        status:
          containerStatuses:
          {{ range .spec.containers }}
          - name: {{ .name | Quote }}
            image: {{ .image | Quote }}
            ready: false
            restartCount: 0
            {{ if and (not $pulled) (regexMatch "^[^:]*[A-Z]" .image) }}
            state: {waiting: {reason: InvalidImageName, message: repository name must be lowercase}}
            {{ else if and (not $pulled) (or (contains "unpullable" .image) (contains "typo" .image) (hasSuffix $missingHere .image)) }}
            state:
              waiting:
                reason: ErrImagePull
                message: {{ printf "rpc error: code = NotFound desc = failed to pull and unpack image %q: failed to resolve reference %q: %s: not found" .image .image .image | Quote }}
            {{ else }}
            imageID: {{ print (regexReplaceAll ":[^:/]*$" .image "") "@sha256:" (sha256sum .image) | Quote }}
            state:
              terminated:
                reason: StartError
                exitCode: 128
                message: 'exec: "/proc/rollbook-pull": stat /proc/rollbook-pull: no such file or directory'
                startedAt: "1970-01-01T00:00:00Z"
                finishedAt: {{ $now }}
            {{ end }}
          {{ end }}
---
# A kubelet reports the phase in a later write than the containers. rollbook has often deleted the pod by then.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pull-pod-fails
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: In, values: [/proc/rollbook-pull]}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
    - {key: '[.status.containerStatuses[]?.state.terminated] | length > 0 and all(. != null) | tostring', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 200
  next:
    statusTemplate: |
      phase: Failed
      conditions:
      - {type: ContainersReady, status: "False", reason: PodFailed}
      - {type: Ready, status: "False", reason: PodFailed}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pull-pod-backs-off
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.spec.containers[0].command[0]', operator: In, values: [/proc/rollbook-pull]}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: '.metadata.annotations["lab/pulled"]', operator: DoesNotExist}
    - {key: '.status.containerStatuses[]?.state.waiting.reason', operator: In, values: [ErrImagePull]}
  steps:
  - patch:
      subresource: status
      template: |
        {{ range .status.containerStatuses }}
        {{ if eq (dig "state" "waiting" "reason" "" .) "ErrImagePull" }}
        {{ $message := printf "Back-off pulling image %q: ErrImagePull: %s" .image .state.waiting.message }}
        {{ $_ := set .state "waiting" (dict "reason" "ImagePullBackOff" "message" $message) }}
        {{ end }}
        {{ end }}
        metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
        status:
          containerStatuses: {{ toJson .status.containerStatuses }}
