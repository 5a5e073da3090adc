# Generated from deploy/chart by make generate. Put your own image in place of rollbook:devel; see docs/install.md.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: rollbook
  labels:
    app.kubernetes.io/name: rollbook
value: 1000000000
description: Nodes that rollbook has cordoned stay so until its pod runs again.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "rollbook"
  labels:
    app.kubernetes.io/name: rollbook
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # The journal's volume claim would go with it.
    helm.sh/resource-policy: keep
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rollbook
  namespace: "rollbook"
  labels:
    app.kubernetes.io/name: rollbook
# The StatefulSet asks for the token. No other pod gets it by naming the account alone.
automountServiceAccountToken: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: noderollouts.rollbook.dev
spec:
  group: rollbook.dev
  names:
    kind: NodeRollout
    listKind: NodeRolloutList
    plural: noderollouts
    shortNames:
    - nro
    singular: noderollout
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.counts.Current
      name: Current
      type: integer
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.counts.Failed
      name: Failed
      type: integer
    - jsonPath: .status.counts.Deferred
      name: Deferred
      type: integer
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.wave
      name: Wave
      priority: 1
      type: string
    - jsonPath: .status.run
      name: Run
      priority: 1
      type: integer
    - jsonPath: .status.target
      name: Target
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeRollout brings every node to the template of some DaemonSets or to a
          version, a few nodes at a time, now and after each change to that target.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what to upgrade and within which limits.
            properties:
              compat:
                description: Compat honours the marks of other tools.
                properties:
                  nvidia:
                    description: |-
                      Nvidia lists the drivers whose marks of NVIDIA's upgrade controller count:
                      skip, drain skip, upgrade requested and safe driver load.
                    items:
                      enum:
                      - gpu
                      - ofed
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: set
                type: object
              cordonedNodes:
                default: Defer
                description: CordonedNodes says what becomes of a node that someone
                  else cordoned. Their cordon stays either way.
                enum:
                - Defer
                - Upgrade
                type: string
              daemonSets:
                description: |-
                  DaemonSets are the groups to upgrade, in order. When a pod of a group is
                  outdated, that group's pods on the node are replaced, then those of each
                  later group, under one drain.
                items:
                  description: DaemonSetGroup is a set of DaemonSets whose pods on
                    a node are replaced together.
                  properties:
                    ignoreLabels:
                      default:
                      - helm.sh/chart
                      description: IgnoreLabels makes templates the same that differ
                        only in these labels.
                      items:
                        maxLength: 317
                        type: string
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: set
                    names:
                      description: Names are the DaemonSets. One that does not exist
                        is passed over.
                      items:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    namespace:
                      description: Namespace is where the DaemonSets are.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    orphanSelector:
                      description: |-
                        OrphanSelector counts pods without an owner as the group's, besides those
                        that rollbook saw under its DaemonSets.
                      properties:
                        matchExpressions:
                          description: MatchExpressions must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: Operator relates the label to the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are what In and NotIn compare
                                  with.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 5000
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: must be given for In and NotIn, and only for
                                those
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: MatchLabels must all be present with these
                            values.
                          maxProperties: 64
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: needs matchLabels or matchExpressions
                        rule: has(self.matchLabels) && size(self.matchLabels) > 0
                          || has(self.matchExpressions) && size(self.matchExpressions)
                          > 0
                    orphans:
                      default: OnRequest
                      description: Orphans says when a pod without an owner is replaced.
                      enum:
                      - OnRequest
                      - Replace
                      type: string
                    selector:
                      description: Selector picks the DaemonSets by their own labels.
                      properties:
                        matchExpressions:
                          description: MatchExpressions must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: Operator relates the label to the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are what In and NotIn compare
                                  with.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 5000
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: must be given for In and NotIn, and only for
                                those
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: MatchLabels must all be present with these
                            values.
                          maxProperties: 64
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: needs matchLabels or matchExpressions
                        rule: has(self.matchLabels) && size(self.matchLabels) > 0
                          || has(self.matchExpressions) && size(self.matchExpressions)
                          > 0
                  required:
                  - namespace
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of names and selector
                    rule: has(self.names) != has(self.selector)
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              drain:
                default: {}
                description: Drain says which pods leave a node, and what happens
                  if they do not.
                properties:
                  deleteEmptyDirData:
                    default: false
                    description: DeleteEmptyDirData permits evicting pods that have
                      an emptyDir volume.
                    type: boolean
                  except:
                    description: Except picks pods that stay.
                    properties:
                      matchExpressions:
                        description: MatchExpressions must all hold.
                        items:
                          description: Requirement is one condition on a label.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: Operator relates the label to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values are what In and NotIn compare with.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 5000
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: must be given for In and NotIn, and only for
                              those
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: MatchLabels must all be present with these values.
                        maxProperties: 64
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: needs matchLabels or matchExpressions
                      rule: has(self.matchLabels) && size(self.matchLabels) > 0 ||
                        has(self.matchExpressions) && size(self.matchExpressions)
                        > 0
                  force:
                    default: false
                    description: Force permits evicting pods that no controller would
                      recreate. It never bypasses a disruption budget.
                    type: boolean
                  onTimeout:
                    default: Release
                    description: OnTimeout says what becomes of a node whose drain
                      took too long.
                    enum:
                    - Release
                    - Fail
                    type: string
                  only:
                    description: Only limits the drain to pods that match any of its
                      fields. Absent, every pod leaves.
                    properties:
                      claimDrivers:
                        description: ClaimDrivers matches pods whose ResourceClaims
                          hold a device of one of these DRA drivers.
                        items:
                          maxLength: 317
                          minLength: 1
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      podSelector:
                        description: PodSelector matches pods by their labels.
                        properties:
                          matchExpressions:
                            description: MatchExpressions must all hold.
                            items:
                              description: Requirement is one condition on a label.
                              properties:
                                key:
                                  description: Key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: Operator relates the label to the values.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: Values are what In and NotIn compare
                                    with.
                                  items:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 5000
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .values
                                message: must be given for In and NotIn, and only
                                  for those
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a label.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                            description: MatchLabels must all be present with these
                              values.
                            maxProperties: 64
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: needs matchLabels or matchExpressions
                          rule: has(self.matchLabels) && size(self.matchLabels) >
                            0 || has(self.matchExpressions) && size(self.matchExpressions)
                            > 0
                      resources:
                        description: |-
                          Resources matches pods with a container, init containers too, that asks for one
                          of these, such as nvidia.com/gpu. A * stands for any run of characters.
                        items:
                          maxLength: 317
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must be a device or another extended resource;
                              leave drain.only out to drain every pod
                            rule: '!(self in [''cpu'', ''memory'', ''ephemeral-storage''])'
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      runtimeClasses:
                        description: RuntimeClasses matches pods by their runtimeClassName.
                        items:
                          maxLength: 317
                          minLength: 1
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                    x-kubernetes-validations:
                    - message: needs podSelector, resources, runtimeClasses or claimDrivers;
                        leave it out to drain every pod
                      rule: has(self.podSelector) || has(self.resources) || has(self.runtimeClasses)
                        || has(self.claimDrivers)
                  timeout:
                    default: 10m
                    description: Timeout is how long a drain may take.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        72h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) > duration('0s')
                type: object
              gates:
                description: Gates must all pass when a node starts.
                items:
                  description: Gate must pass whenever a node starts. One that cannot
                    be asked does not pass.
                  properties:
                    http:
                      description: HTTP passes when a GET is answered with 2xx.
                      properties:
                        credentials:
                          description: Credentials names a folder that is mounted
                            into rollbook and holds token, ca.crt or both.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        url:
                          description: URL is the address, without a user or a password.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must start with http:// or https:// and a host,
                              and hold no user or password
                            rule: self.matches('^https?://[^/?#@ ]+([/?#]|$)')
                      required:
                      - url
                      type: object
                    name:
                      description: Name is how messages refer to the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                    pods:
                      description: Pods passes when there is at least one, and all
                        are Ready.
                      properties:
                        namespace:
                          description: Namespace is where the pods are.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        selector:
                          description: Selector picks the pods.
                          properties:
                            matchExpressions:
                              description: MatchExpressions must all hold.
                              items:
                                description: Requirement is one condition on a label.
                                properties:
                                  key:
                                    description: Key is the label's key.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: Operator relates the label to the
                                      values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values are what In and NotIn compare
                                      with.
                                    items:
                                      description: LabelValue is the value of a label.
                                      maxLength: 63
                                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                      type: string
                                    maxItems: 5000
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .values
                                  message: must be given for In and NotIn, and only
                                    for those
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              description: MatchLabels must all be present with these
                                values.
                              maxProperties: 64
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                          - message: needs matchLabels or matchExpressions
                            rule: has(self.matchLabels) && size(self.matchLabels)
                              > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                              > 0
                      required:
                      - namespace
                      - selector
                      type: object
                    prometheus:
                      description: Prometheus passes when its query returns no series.
                      properties:
                        credentials:
                          description: Credentials names a folder that is mounted
                            into rollbook and holds token, ca.crt or both.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        query:
                          description: Query is PromQL that returns a series for each
                            reason to wait.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        url:
                          description: URL is the address, without a user or a password.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must start with http:// or https:// and a host,
                              and hold no user or password
                            rule: self.matches('^https?://[^/?#@ ]+([/?#]|$)')
                      required:
                      - query
                      - url
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of prometheus, http and pods
                    rule: '(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 :
                      0) + (has(self.pods) ? 1 : 0) == 1'
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              maxFailed:
                default: 0
                description: MaxFailed halts the rollout while more nodes than this
                  are failed.
                format: int32
                minimum: 0
                type: integer
              maxParallel:
                anyOf:
                - type: integer
                - type: string
                default: 1
                description: 'MaxParallel is how many nodes may be in progress: a
                  number, or a percentage of the selected nodes.'
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1, or a percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^([1-9][0-9]?|100)%$'')'
              maxRestarts:
                default: 5
                description: MaxRestarts fails a node whose new pod has restarted
                  this often and is not Ready.
                format: int32
                minimum: 1
                type: integer
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                default: 25%
                description: |-
                  MaxUnavailable is how many selected nodes may be claimed, cordoned by anyone,
                  NotReady or without a ready pod: a number or a percentage.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1, or a percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^([1-9][0-9]?|100)%$'')'
              minReady:
                default: 0s
                description: MinReady is how long the new pods must stay Ready before
                  the node is released.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 0s, 90s or 10m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              mode:
                default: Drain
                description: Mode is how the rollout gets at a node's pods.
                enum:
                - Drain
                - Replace
                - WhenDrained
                - Observe
                type: string
              nodeSelector:
                description: NodeSelector limits the rollout to these nodes. Absent
                  or empty, it selects all.
                properties:
                  matchExpressions:
                    description: MatchExpressions must all hold.
                    items:
                      description: Requirement is one condition on a label.
                      properties:
                        key:
                          description: Key is the label's key.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: Operator relates the label to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Values are what In and NotIn compare with.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 5000
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: must be given for In and NotIn, and only for those
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: MatchLabels must all be present with these values.
                    maxProperties: 64
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              nodeVersion:
                description: NodeVersion upgrades the nodes themselves, instead of
                  DaemonSets.
                properties:
                  agent:
                    description: Agent leaves the step to a program on the node, which
                      is instructed through annotations.
                    type: object
                  allowSkew:
                    default: false
                    description: AllowSkew permits a downgrade or a skipped minor
                      version.
                    type: boolean
                  job:
                    description: Job is the pod template of the step, run once on
                      each node in rollbook's own namespace.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxAttempts:
                    default: 3
                    description: MaxAttempts is how often the step is tried on a node.
                      After that it takes rollbook retry.
                    format: int32
                    minimum: 1
                    type: integer
                  retryAfter:
                    default: 5m
                    description: RetryAfter is how long after a failure the step is
                      tried again. The node stays held.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s or 5m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                  verify:
                    default: Kubelet
                    description: Verify is what shows that the step has worked.
                    enum:
                    - Kubelet
                    - Reboot
                    - Step
                    type: string
                  version:
                    description: |-
                      Version is what to install. It can be given in the rollout's annotation
                      rollbook.dev/inplace-upgrade-to instead. With verify Reboot or Step it is any
                      name, and each new one runs the step again.
                    maxLength: 128
                    type: string
                type: object
                x-kubernetes-validations:
                - message: needs exactly one of job and agent
                  rule: has(self.job) != has(self.agent)
              paused:
                default: false
                description: Paused starts no node and holds those not yet changed.
                  Changed nodes finish.
                type: boolean
              readyTimeout:
                default: 30m
                description: ReadyTimeout is how long a node may take from the deletion
                  of its pod to being verified.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 10m or 72h
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    > duration('0s')
              topology:
                description: Topology limits each zone, rack or other domain.
                items:
                  description: 'Topology limits each domain: the nodes that have the
                    same value for a label.'
                  properties:
                    key:
                      description: Key is the label. Nodes that lack it form one domain.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxUnavailable:
                      anyOf:
                      - type: integer
                      - type: string
                      description: 'MaxUnavailable is how many of a domain''s selected
                        nodes may be unavailable: a number, or a percentage of them.'
                      maxLength: 8
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 1, or a percentage from 1%
                          to 100%
                        rule: 'type(self) == int ? self >= 1 && self <= 1000000 :
                          self.matches(''^([1-9][0-9]?|100)%$'')'
                    oneAtATime:
                      description: OneAtATime finishes a domain before the next is
                        begun.
                      type: boolean
                  required:
                  - key
                  type: object
                  x-kubernetes-validations:
                  - message: needs maxUnavailable or oneAtATime
                    rule: has(self.maxUnavailable) || has(self.oneAtATime) && self.oneAtATime
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - key
                x-kubernetes-list-type: map
              validation:
                description: Validation is what must pass on a node, besides its new
                  pods being Ready.
                properties:
                  job:
                    description: Job is a pod template that is run on the node, in
                      rollbook's own namespace, and must succeed.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  pods:
                    description: |-
                      Pods must have at least one on the node, all Ready since the upgrade. One
                      that has been Ready since before it is restarted once.
                    properties:
                      namespace:
                        description: Namespace is where the pods are.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      selector:
                        description: Selector picks the pods.
                        properties:
                          matchExpressions:
                            description: MatchExpressions must all hold.
                            items:
                              description: Requirement is one condition on a label.
                              properties:
                                key:
                                  description: Key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: Operator relates the label to the values.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: Values are what In and NotIn compare
                                    with.
                                  items:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 5000
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .values
                                message: must be given for In and NotIn, and only
                                  for those
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a label.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                            description: MatchLabels must all be present with these
                              values.
                            maxProperties: 64
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: needs matchLabels or matchExpressions
                          rule: has(self.matchLabels) && size(self.matchLabels) >
                            0 || has(self.matchExpressions) && size(self.matchExpressions)
                            > 0
                    required:
                    - namespace
                    - selector
                    type: object
                type: object
                x-kubernetes-validations:
                - message: needs pods or job
                  rule: has(self.pods) || has(self.job)
              waitFor:
                description: WaitFor lets some pods finish by themselves before the
                  drain.
                properties:
                  cordon:
                    default: true
                    description: |-
                      Cordon holds the node while it waits. If false the node stays in service,
                      and is taken once the pods are gone.
                    type: boolean
                  podSelector:
                    description: PodSelector picks the pods, in any namespace.
                    properties:
                      matchExpressions:
                        description: MatchExpressions must all hold.
                        items:
                          description: Requirement is one condition on a label.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: Operator relates the label to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values are what In and NotIn compare with.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 5000
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: must be given for In and NotIn, and only for
                              those
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: MatchLabels must all be present with these values.
                        maxProperties: 64
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: needs matchLabels or matchExpressions
                      rule: has(self.matchLabels) && size(self.matchLabels) > 0 ||
                        has(self.matchExpressions) && size(self.matchExpressions)
                        > 0
                  timeout:
                    description: Timeout begins the drain though the pods have not
                      finished. Absent, the wait has no end.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        72h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) > duration('0s')
                required:
                - podSelector
                type: object
              waves:
                description: Waves are upgraded in order. The nodes that are left
                  after them are the last wave.
                items:
                  description: Wave is some nodes that are upgraded before the rest
                    may start.
                  properties:
                    approval:
                      default: Auto
                      description: Approval says whether the next wave waits for promote.
                      enum:
                      - Auto
                      - Manual
                      type: string
                    name:
                      description: Name is how status and promote refer to the wave.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeSelector:
                      description: NodeSelector limits the wave to these nodes. Absent
                        or empty, any may be in it.
                      properties:
                        matchExpressions:
                          description: MatchExpressions must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: Operator relates the label to the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are what In and NotIn compare
                                  with.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 5000
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: must be given for In and NotIn, and only for
                                those
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: MatchLabels must all be present with these
                            values.
                          maxProperties: 64
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    size:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        Size is how many nodes the wave takes: a number, or a percentage of the
                        rollout's selected nodes. Absent, it takes all that match.
                      maxLength: 8
                      pattern: ^([1-9][0-9]?|100)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 1, or a percentage from 1%
                          to 100%
                        rule: type(self) in [string] || self >= 1 && self <= 1000000
                    soak:
                      description: Soak is how long the upgraded nodes must stay healthy
                        before the next wave.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 90s, 10m or 24h
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              windows:
                description: Windows are when nodes may start. One of them must be
                  open.
                items:
                  description: Window is a weekly span of time in which nodes may
                    start. Those that have started finish.
                  properties:
                    days:
                      description: Days are those on which the window opens, such
                        as Sat, saturday or Mon-Fri. Absent, it opens every day.
                      items:
                        maxLength: 32
                        type: string
                      maxItems: 7
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    end:
                      description: End is when it closes, on the next day if that
                        is not after Start. Absent, it closes at midnight.
                      maxLength: 16
                      type: string
                    start:
                      description: Start is when it opens, such as 22:00, 4:00 or
                        10pm. Absent, it opens at midnight.
                      maxLength: 16
                      type: string
                    timeZone:
                      default: UTC
                      description: TimeZone is a name from the tz database, such as
                        Europe/Berlin.
                      maxLength: 64
                      type: string
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - fieldPath: .waitFor
              message: applies only in modes Drain and Replace
              rule: '!has(self.waitFor) || self.mode in [''Drain'', ''Replace'']'
            - fieldPath: .validation
              message: does not apply in mode Observe
              rule: '!has(self.validation) || self.mode != ''Observe'''
            - message: needs exactly one of spec.daemonSets and spec.nodeVersion
              rule: has(self.daemonSets) != has(self.nodeVersion)
            - message: cannot change between spec.daemonSets and spec.nodeVersion;
                create another rollout
              rule: has(self.nodeVersion) == has(oldSelf.nodeVersion)
            - fieldPath: .mode
              message: cannot be Observe with nodeVersion
              rule: '!has(self.nodeVersion) || self.mode != ''Observe'''
            - fieldPath: .waves
              message: does not apply in mode Observe
              rule: '!has(self.waves) || size(self.waves) == 0 || self.mode != ''Observe'''
            - fieldPath: .topology
              message: does not apply in mode Observe
              rule: '!has(self.topology) || size(self.topology) == 0 || self.mode
                != ''Observe'''
            - fieldPath: .windows
              message: does not apply in mode Observe
              rule: '!has(self.windows) || size(self.windows) == 0 || self.mode !=
                ''Observe'''
            - fieldPath: .gates
              message: does not apply in mode Observe
              rule: '!has(self.gates) || size(self.gates) == 0 || self.mode != ''Observe'''
          status:
            default:
              observedGeneration: 0
            description: Status is rollbook's summary of the rollout. Its size does
              not grow with the cluster.
            properties:
              blocked:
                description: Blocked are the first nodes that are Deferred or wait
                  for a reason of their own.
                items:
                  description: NodeStatus is why a node stands where it does.
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    phase:
                      type: string
                    reason:
                      type: string
                  required:
                  - name
                  - phase
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counts:
                additionalProperties:
                  format: int32
                  type: integer
                description: Counts is the number of nodes in each phase.
                type: object
              daemonSets:
                description: |-
                  DaemonSets are the DaemonSets as the target was taken from them. The status
                  is about a DaemonSet's live template only if the generations agree.
                items:
                  description: DaemonSetStatus is one DaemonSet's part of the target.
                  properties:
                    generation:
                      format: int64
                      type: integer
                    name:
                      type: string
                    namespace:
                      type: string
                    revision:
                      description: Revision is the controller-revision-hash of its
                        up-to-date pods.
                      type: string
                    uid:
                      description: UID and Generation say which state of the DaemonSet
                        was seen.
                      type: string
                  required:
                  - generation
                  - name
                  - namespace
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              failed:
                description: Failed are the first failed nodes.
                items:
                  description: NodeStatus is why a node stands where it does.
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    phase:
                      type: string
                    reason:
                      type: string
                  required:
                  - name
                  - phase
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              journalHead:
                description: JournalHead is the journal's hash when the last run was
                  complete, for rollbook journal verify --head.
                type: string
              lastControl:
                description: LastControl acknowledges the last thing that a person
                  asked of the rollout.
                properties:
                  action:
                    description: Action is pause, resume, promote, abort, rollback
                      or retry.
                    type: string
                  claimedBy:
                    description: ClaimedBy is the name that the caller gave. Nothing
                      has checked it.
                    type: string
                  ignored:
                    description: Ignored is set if it named another target than the
                      rollout's, or no wave of the rollout's.
                    type: boolean
                  manager:
                    description: Manager is the field manager that made the change.
                    type: string
                  target:
                    description: Target and Wave are those that the request named.
                    type: string
                  time:
                    description: Time is when rollbook heard of it.
                    format: date-time
                    type: string
                  wave:
                    type: string
                required:
                - action
                - time
                type: object
              message:
                description: Message says the same in words, with what would end the
                  wait.
                type: string
              nodes:
                description: Nodes is the number of selected nodes.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the spec that this status is about.
                format: int64
                type: integer
              phase:
                description: Phase is Progressing, Paused, Waiting, Stalled, Halted,
                  Aborted or Complete.
                type: string
              reason:
                description: Reason names what the rollout waits for.
                type: string
              run:
                description: Run is the number of the latest run. A run is the rollout
                  moving to one target.
                format: int32
                type: integer
              target:
                description: Target is the version, or the revision's hash if there
                  is one DaemonSet, else a digest of them all.
                type: string
              wave:
                description: Wave is the present wave, until the last of spec.waves
                  is over.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollbook-viewer
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [rollbook.dev], resources: [noderollouts], verbs: [get, list, watch]}
# The HTTP API over TLS.
- {apiGroups: [rollbook.dev], resources: [noderollouts/journal], verbs: [get]}
---
# Bind it together with rollbook-viewer, rollbook-find and rollbook-connect.
# RBAC cannot limit patch to some fields, so it allows any change of a spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollbook-operator
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [rollbook.dev], resources: [noderollouts], verbs: [get, patch]}
# promote and abort check that the target they name is the live one.
- {apiGroups: [apps], resources: [daemonsets], verbs: [get, list]}
---
# docs/security.md says what each rule is for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollbook
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
- {apiGroups: [rollbook.dev], resources: [noderollouts], verbs: [get, list, watch, patch]}
- {apiGroups: [rollbook.dev], resources: [noderollouts/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollbook
  labels:
    app.kubernetes.io/name: rollbook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollbook}
subjects:
- kind: ServiceAccount
  name: rollbook
  namespace: rollbook
---
# The Lease tells the command line which pod to forward to.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollbook-find
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollbook], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollbook-connect
  namespace: "rollbook"
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [""], resources: [pods/portforward], resourceNames: [rollbook-0], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollbook-lease
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollbook], verbs: [get, update]}
# RBAC cannot limit create to a name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
# Kubernetes keeps the Events of nodes and NodeRollouts, which have no namespace, in default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollbook-events
  namespace: "default"
  labels:
    app.kubernetes.io/name: rollbook
rules:
- {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollbook-lease
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rollbook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollbook-lease}
subjects:
- kind: ServiceAccount
  name: rollbook
  namespace: rollbook
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollbook-events
  namespace: "default"
  labels:
    app.kubernetes.io/name: rollbook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollbook-events}
subjects:
- kind: ServiceAccount
  name: rollbook
  namespace: rollbook
---
apiVersion: v1
kind: Service
metadata:
  name: rollbook
  namespace: "rollbook"
  labels:
    app.kubernetes.io/name: rollbook
spec:
  clusterIP: None
  # The metrics and the journal are wanted most while rollbook is not ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rollbook
  ports:
  - {name: ops, port: 8081, targetPort: ops}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rollbook
  namespace: "rollbook"
  labels:
    app.kubernetes.io/name: rollbook
spec:
  replicas: 1
  serviceName: rollbook
  # Under OrderedReady a pod that is not ready would hold up the update that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: rollbook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rollbook
    spec:
      serviceAccountName: rollbook
      automountServiceAccountToken: true
      enableServiceLinks: false
      priorityClassName: "rollbook"
      nodeSelector:
        kubernetes.io/os: linux
      # It tolerates cordons, so the scheduler would take a node that has just been drained for the best.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: rollbook.dev/state
                operator: DoesNotExist
            weight: 100
      tolerations:
      # Its volume may tie it to a node that it has cordoned, and that only it will uncordon.
      - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        fsGroupChangePolicy: OnRootMismatch
        fsGroup: 65532
        runAsGroup: 65532
        runAsUser: 65532
      containers:
      - name: rollbook
        image: "rollbook:devel"
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --journal=/var/lib/rollbook/journal
        - --namespace=rollbook
        - --listen=127.0.0.1:8080
        - --ops-listen=:8081
        - "--retain-size=8Gi"
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        - {name: GOMEMLIMIT, value: 819MiB}
        ports:
        - {name: api, containerPort: 8080}
        - {name: ops, containerPort: 8081}
        # Nothing is served until the journal is open.
        startupProbe:
          httpGet: {path: /healthz, port: ops}
          periodSeconds: 2
          failureThreshold: 150
        livenessProbe:
          httpGet: {path: /healthz, port: ops}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: ops}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 384Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: journal, mountPath: /var/lib/rollbook}
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: journal
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 10Gi
