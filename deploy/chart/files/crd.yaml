---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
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
          NodeRollout upgrades nodes a few at a time. Its target is the pod template of some DaemonSets, a
          version of the node itself, or maintenance that others do. It stays in the cluster, and runs again
          whenever that target changes, or a node is asked for.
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
            description: Spec says what to upgrade, and how fast.
            properties:
              compat:
                description: Compat makes rollbook obey the labels and annotations
                  of other tools.
                properties:
                  nvidia:
                    description: |-
                      Nvidia lists the drivers, gpu or ofed, for which rollbook obeys the labels and annotations of
                      NVIDIA's upgrade controller: skip, drain skip, upgrade requested and safe driver load.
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
                description: |-
                  CordonedNodes says what to do with a node that someone else cordoned. Defer leaves it until
                  it is uncordoned. Upgrade upgrades it. In both cases rollbook leaves the cordon in place.
                enum:
                - Defer
                - Upgrade
                type: string
              daemonSets:
                description: |-
                  DaemonSets are the DaemonSets to upgrade, as an ordered list of groups. When a pod is
                  outdated, rollbook replaces all pods of its group on that node, and then those of each later
                  group. The node is drained only once. Set one of daemonSets, nodeVersion and maintenance.
                items:
                  description: DaemonSetGroup is a set of DaemonSets whose pods on
                    a node are replaced together.
                  properties:
                    ignoreLabels:
                      default:
                      - helm.sh/chart
                      description: |-
                        IgnoreLabels are pod template labels whose change does not cause an upgrade. With the
                        default, a new Helm chart version alone drains no node.
                      items:
                        maxLength: 317
                        type: string
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: set
                    names:
                      description: |-
                        Names lists the DaemonSets. A name that does not exist is ignored. Set either names or
                        selector.
                      items:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    namespace:
                      description: Namespace is the namespace of the DaemonSets.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    orphanSelector:
                      description: |-
                        OrphanSelector selects pods without an owner that belong to this group. It is not needed for
                        pods that rollbook saw while one of the group's DaemonSets still owned them.
                      properties:
                        matchExpressions:
                          description: MatchExpressions are conditions that must all
                            be true.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are the values for In and NotIn.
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
                          description: MatchLabels are labels that must all be present,
                            with these values.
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
                      description: |-
                        Orphans says when a pod without an owner is replaced. OnRequest waits for the annotation
                        rollbook.dev/upgrade-requested on its node. Replace treats it like any outdated pod.
                      enum:
                      - OnRequest
                      - Replace
                      type: string
                    selector:
                      description: |-
                        Selector selects the DaemonSets by their own labels, not those of their pods. Set either
                        names or selector.
                      properties:
                        matchExpressions:
                          description: MatchExpressions are conditions that must all
                            be true.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are the values for In and NotIn.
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
                          description: MatchLabels are labels that must all be present,
                            with these values.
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
                description: Drain says which pods are evicted from a node, and what
                  happens if that takes too long.
                properties:
                  delay:
                    description: Delay is the time from the cordon to the first eviction.
                      It is no part of timeout.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 0s, 90s or 10m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                  deleteEmptyDirData:
                    default: false
                    description: |-
                      DeleteEmptyDirData allows evicting pods that have an emptyDir volume, whose data is then
                      lost. If false, a node with such a pod is not started.
                    type: boolean
                  except:
                    description: Except selects pods that are not evicted.
                    properties:
                      matchExpressions:
                        description: MatchExpressions are conditions that must all
                          be true.
                        items:
                          description: Requirement is one condition on a label.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: Operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values are the values for In and NotIn.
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
                        description: MatchLabels are labels that must all be present,
                          with these values.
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
                    description: |-
                      Force allows evicting pods that no controller would recreate. If false, a node with such a
                      pod is not started. Force never bypasses a PodDisruptionBudget.
                    type: boolean
                  onTimeout:
                    default: Release
                    description: |-
                      OnTimeout says what happens to a node whose drain times out. Release uncordons it, and tries
                      again when what blocked the drain changes. Fail marks it Failed and leaves it cordoned.
                    enum:
                    - Release
                    - Fail
                    type: string
                  only:
                    description: |-
                      Only limits the drain to the pods that match at least one of its fields. By default all pods
                      are evicted.
                    properties:
                      claimDrivers:
                        description: |-
                          ClaimDrivers matches pods with a ResourceClaim that has a device from one of these DRA
                          drivers.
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
                            description: MatchExpressions are conditions that must
                              all be true.
                            items:
                              description: Requirement is one condition on a label.
                              properties:
                                key:
                                  description: Key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: Operator is In, NotIn, Exists or DoesNotExist.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: Values are the values for In and NotIn.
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
                            description: MatchLabels are labels that must all be present,
                              with these values.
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
                          Resources matches pods in which a container or init container requests one of these
                          resources, such as nvidia.com/gpu. A * matches any sequence of characters.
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
                  rules:
                    description: |-
                      Rules say how some pods leave, and in which order. The first rule that matches a pod decides.
                      A pod that matches none is evicted in order 0, or in order 100 if its priority class is
                      system-cluster-critical or system-node-critical.
                    items:
                      description: |-
                        DrainRule says how the pods that it matches leave a node. If it has both namespaces and
                        podSelector, a pod must match both.
                      properties:
                        action:
                          default: Evict
                          description: |-
                            Action is Evict, Force or Await. Force also evicts a pod that has an emptyDir volume or no
                            controller, and never bypasses a PodDisruptionBudget. Await does not evict the pod, and waits
                            until it is gone. Only Await applies to DaemonSet pods, and to pods that drain.only leaves out.
                          enum:
                          - Evict
                          - Force
                          - Await
                          type: string
                        namespaces:
                          description: Namespaces matches the pods in these namespaces.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        order:
                          default: 0
                          description: |-
                            Order says when the pods leave. Lower orders go first, and all pods of one order are gone
                            before the next begins.
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        podSelector:
                          description: PodSelector matches pods by their labels.
                          properties:
                            matchExpressions:
                              description: MatchExpressions are conditions that must
                                all be true.
                              items:
                                description: Requirement is one condition on a label.
                                properties:
                                  key:
                                    description: Key is the label's key.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values are the values for In and
                                      NotIn.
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
                              description: MatchLabels are labels that must all be
                                present, with these values.
                              maxProperties: 64
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                          - message: needs matchLabels or matchExpressions
                            rule: has(self.matchLabels) && size(self.matchLabels)
                              > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                              > 0
                      type: object
                      x-kubernetes-validations:
                      - message: needs namespaces or podSelector
                        rule: has(self.namespaces) || has(self.podSelector)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  timeout:
                    default: 10m
                    description: Timeout is how long the drain of one node may take.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        72h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) > duration('0s')
                type: object
              gates:
                description: Gates are checks, such as a Prometheus query, that must
                  all pass before each node starts.
                items:
                  description: |-
                    Gate is a check that must pass before each node starts. An error or a timeout counts as not
                    passing.
                  properties:
                    for:
                      description: |-
                        For is how long the gate must have passed. The time counts from the last release of a node
                        at the earliest, because a status can still say healthy just after that.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 0s, 90s or 10m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                    http:
                      description: HTTP passes when a GET request returns a 2xx status.
                      properties:
                        credentials:
                          description: |-
                            Credentials is the name of a directory under rollbook run --credentials that contains the
                            files token, ca.crt or both.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        url:
                          description: URL is an http:// or https:// address. It must
                            not contain a user name or a password.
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
                      description: Name identifies the gate in messages.
                      maxLength: 63
                      minLength: 1
                      type: string
                    objects:
                      description: Objects passes when at least one object matches,
                        and an expression is true for all that do.
                      properties:
                        apiVersion:
                          description: APIVersion is that of the objects, such as
                            longhorn.io/v1beta2.
                          maxLength: 317
                          minLength: 1
                          type: string
                        expression:
                          description: Expression is CEL, in which each object in
                            turn is the variable object.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        kind:
                          description: Kind is that of the objects, such as Volume.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: Name limits the gate to the objects with this
                            name.
                          maxLength: 253
                          type: string
                        namespace:
                          description: Namespace limits the gate to one namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        selector:
                          description: Selector limits the gate to the objects with
                            these labels.
                          properties:
                            matchExpressions:
                              description: MatchExpressions are conditions that must
                                all be true.
                              items:
                                description: Requirement is one condition on a label.
                                properties:
                                  key:
                                    description: Key is the label's key.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values are the values for In and
                                      NotIn.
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
                              description: MatchLabels are labels that must all be
                                present, with these values.
                              maxProperties: 64
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - apiVersion
                      - expression
                      - kind
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .kind
                        message: cannot be Secret
                        rule: self.apiVersion != 'v1' || self.kind != 'Secret'
                    pods:
                      description: Pods passes when at least one pod matches, and
                        all that match are Ready.
                      properties:
                        namespace:
                          description: Namespace is the namespace of the pods.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        selector:
                          description: Selector selects the pods by their labels.
                          properties:
                            matchExpressions:
                              description: MatchExpressions are conditions that must
                                all be true.
                              items:
                                description: Requirement is one condition on a label.
                                properties:
                                  key:
                                    description: Key is the label's key.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values are the values for In and
                                      NotIn.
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
                              description: MatchLabels are labels that must all be
                                present, with these values.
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
                          description: |-
                            Credentials is the name of a directory under rollbook run --credentials that contains the
                            files token, ca.crt or both.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        query:
                          description: Query is a PromQL expression. Nodes wait for
                            as long as it returns any series.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        url:
                          description: URL is an http:// or https:// address. It must
                            not contain a user name or a password.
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
                  - message: needs exactly one of prometheus, http, pods and objects
                    rule: '(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 :
                      0) + (has(self.pods) ? 1 : 0) + (has(self.objects) ? 1 : 0)
                      == 1'
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              hooks:
                description: |-
                  Hooks run a Job or call a URL before and after each node. The before stages run in order,
                  and the after stages in reverse.
                items:
                  description: |-
                    Hook is work to do before each node is drained, and to undo when the work on the node ends. Once
                    before has been tried, after runs too, whatever happens to the node or the rollout.
                  properties:
                    after:
                      description: After runs when the node is upgraded, has failed
                        or is given up, and before any uncordon.
                      properties:
                        http:
                          description: HTTP gets a POST request. The answer 202 means
                            ask again, and any other 2xx means done.
                          properties:
                            credentials:
                              description: |-
                                Credentials is the name of a directory under rollbook run --credentials that contains the
                                files token, ca.crt or both.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            url:
                              description: URL is an http:// or https:// address.
                                It must not contain a user name or a password.
                              maxLength: 2048
                              type: string
                              x-kubernetes-validations:
                              - message: must start with http:// or https:// and a
                                  host, and hold no user or password
                                rule: self.matches('^https?://[^/?#@ ]+([/?#]|$)')
                          required:
                          - url
                          type: object
                        job:
                          description: Job is the pod template of a Job that must
                            succeed. It runs in rollbook's own namespace.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of job and http
                        rule: has(self.job) != has(self.http)
                    before:
                      description: Before runs after the cordon, and must succeed
                        before any pod is evicted.
                      properties:
                        http:
                          description: HTTP gets a POST request. The answer 202 means
                            ask again, and any other 2xx means done.
                          properties:
                            credentials:
                              description: |-
                                Credentials is the name of a directory under rollbook run --credentials that contains the
                                files token, ca.crt or both.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            url:
                              description: URL is an http:// or https:// address.
                                It must not contain a user name or a password.
                              maxLength: 2048
                              type: string
                              x-kubernetes-validations:
                              - message: must start with http:// or https:// and a
                                  host, and hold no user or password
                                rule: self.matches('^https?://[^/?#@ ]+([/?#]|$)')
                          required:
                          - url
                          type: object
                        job:
                          description: Job is the pod template of a Job that must
                            succeed. It runs in rollbook's own namespace.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of job and http
                        rule: has(self.job) != has(self.http)
                    name:
                      description: Name identifies the hook in messages, in ROLLBOOK_HOOK
                        and in its HTTP requests.
                      maxLength: 63
                      minLength: 1
                      type: string
                    onNode:
                      description: |-
                        OnNode runs the hook's Jobs on the node that is being upgraded. Otherwise the scheduler
                        places them.
                      type: boolean
                    timeout:
                      default: 10m
                      description: Timeout is how long before may take, and how long
                        after may.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero, such as 90s, 10m or
                          72h
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                          && duration(self) > duration('0s')
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs before or after
                    rule: has(self.before) || has(self.after)
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              maintenance:
                description: |-
                  Maintenance upgrades nothing itself. It drains the nodes that people or operators ask for, and
                  holds them until they are released. Set one of daemonSets, nodeVersion and maintenance.
                properties:
                  nodeMaintenance:
                    description: |-
                      NodeMaintenance also serves the NodeMaintenance objects of maintenance.nvidia.com, with which
                      NVIDIA's operators ask for a drained node.
                    type: boolean
                type: object
                x-kubernetes-map-type: atomic
              maxFailed:
                default: 0
                description: MaxFailed is how many failed nodes are tolerated. The
                  rollout halts while there are more.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              maxParallel:
                anyOf:
                - type: integer
                - type: string
                default: 1
                description: |-
                  MaxParallel is how many nodes may be upgraded at the same time: a number, or a percentage of
                  the selected nodes.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1, or a percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^([1-9][0-9]?|100)%$'')'
              maxRestarts:
                default: 5
                description: |-
                  MaxRestarts marks a node Failed if its new pod has restarted this many times and is not
                  Ready.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                default: 25%
                description: |-
                  MaxUnavailable is how many selected nodes may be unavailable: a number or a percentage. A
                  node is unavailable if rollbook has claimed it, anyone has cordoned it, it is NotReady, or it
                  lacks a Ready pod of the rollout's DaemonSets.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1, or a percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^([1-9][0-9]?|100)%$'')'
              minReady:
                default: 0s
                description: MinReady is how long the new pods must stay Ready before
                  the node returns to service.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 0s, 90s or 10m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              mode:
                default: Drain
                description: |-
                  Mode says how a node is prepared for its upgrade. Drain cordons and drains it first. Replace
                  upgrades it without a cordon or a drain. WhenDrained never evicts, and waits until the node
                  is empty. Observe changes nothing, and only reports on a rolling update that Kubernetes
                  performs.
                enum:
                - Drain
                - Replace
                - WhenDrained
                - Observe
                type: string
              nodeSelector:
                description: NodeSelector limits the rollout to these nodes. If it
                  is absent or empty, all nodes match.
                properties:
                  matchExpressions:
                    description: MatchExpressions are conditions that must all be
                      true.
                    items:
                      description: Requirement is one condition on a label.
                      properties:
                        key:
                          description: Key is the label's key.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Values are the values for In and NotIn.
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
                    description: MatchLabels are labels that must all be present,
                      with these values.
                    maxProperties: 64
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              nodeVersion:
                description: |-
                  NodeVersion upgrades the nodes themselves, such as their kubelet or operating system. Set
                  one of daemonSets, nodeVersion and maintenance.
                properties:
                  agent:
                    description: |-
                      Agent, set to {}, leaves the upgrade to a program on the node, which rollbook instructs
                      through annotations. Set either job or agent.
                    type: object
                  allowSkew:
                    default: false
                    description: AllowSkew allows a downgrade, or skipping a minor
                      version.
                    type: boolean
                  job:
                    description: |-
                      Job is the pod template of a Job that upgrades one node. It runs on each node, in rollbook's
                      own namespace. Set either job or agent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxAttempts:
                    default: 3
                    description: |-
                      MaxAttempts is how many times a node's upgrade is tried. To try again after that, run
                      rollbook retry.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  newNodes:
                    default: Upgrade
                    description: |-
                      NewNodes says what to do with a node that was created after the version was set. Upgrade
                      treats it like any other. Skip takes it to be up to date, and needs verify: Reboot or Step.
                    enum:
                    - Upgrade
                    - Skip
                    type: string
                  retryAfter:
                    default: 5m
                    description: |-
                      RetryAfter is how long to wait before a failed upgrade of a node is tried again. The node
                      stays claimed meanwhile.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s or 5m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                  verify:
                    default: Kubelet
                    description: |-
                      Verify says how rollbook knows that a node's upgrade worked. Kubelet waits for the kubelet to
                      report the version. Reboot waits for a new boot ID. Step trusts the result of the Job or the
                      agent.
                    enum:
                    - Kubelet
                    - Reboot
                    - Step
                    type: string
                  version:
                    description: |-
                      Version is the version to install. You can set the rollout's annotation
                      rollbook.dev/inplace-upgrade-to instead. If verify is Reboot or Step, the version can be any
                      name, and each new name upgrades the nodes again.
                    maxLength: 128
                    type: string
                  when:
                    default: Outdated
                    description: |-
                      When says which nodes are upgraded. Outdated takes those that lack the version.
                      RebootRequired takes those that ask with the annotation rollbook.dev/reboot-required, each
                      time that they ask. It needs verify: Reboot, and no version.
                    enum:
                    - Outdated
                    - RebootRequired
                    type: string
                type: object
                x-kubernetes-validations:
                - message: needs exactly one of job and agent
                  rule: has(self.job) != has(self.agent)
                - fieldPath: .verify
                  message: 'must be Reboot with when: RebootRequired'
                  rule: self.when != 'RebootRequired' || self.verify == 'Reboot'
                - fieldPath: .version
                  message: 'cannot be set with when: RebootRequired'
                  rule: self.when != 'RebootRequired' || !has(self.version)
                - fieldPath: .newNodes
                  message: 'cannot be Skip with verify: Kubelet'
                  rule: self.newNodes != 'Skip' || self.verify != 'Kubelet'
              notify:
                description: Notify sends a chat message when the rollout needs a
                  person, and when a run ends.
                items:
                  description: Notify sends messages to a chat channel, through a
                    webhook such as Slack's or Mattermost's.
                  properties:
                    credentials:
                      description: |-
                        Credentials is the name of a directory under rollbook run --credentials. Its file url is the
                        webhook's address.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    events:
                      default:
                      - Stalled
                      - Halted
                      - NodeFailed
                      - AwaitingApproval
                      - Complete
                      description: Events are what to send a message about.
                      items:
                        description: NotifyEvent is something that a message can be
                          about.
                        enum:
                        - Started
                        - Stalled
                        - Halted
                        - NodeFailed
                        - AwaitingApproval
                        - Complete
                        type: string
                      maxItems: 6
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - credentials
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              paused:
                default: false
                description: |-
                  Paused stops the rollout. No new node starts, and a node that is being drained stays as it
                  is. A node whose pods are already being replaced, or whose version is being changed,
                  finishes.
                type: boolean
              prepare:
                description: Prepare pulls the images, or runs a Job, on each node
                  before it is cordoned.
                properties:
                  images:
                    description: |-
                      Images pulls the images of the DaemonSets, or those of nodeVersion.job. None of their
                      programs is run.
                    type: boolean
                  job:
                    description: |-
                      Job is the pod template of a Job that must succeed on the node. It runs in rollbook's own
                      namespace, after the images are pulled.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  timeout:
                    default: 30m
                    description: Timeout is how long the pull may take on one node,
                      and how long the Job may.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        72h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) > duration('0s')
                type: object
                x-kubernetes-validations:
                - message: 'needs images: true, or job'
                  rule: has(self.images) && self.images || has(self.job)
              readyTimeout:
                default: 30m
                description: |-
                  ReadyTimeout is how long a node may take to become healthy, from when its pod is deleted or
                  its version change begins. After that the node is Failed.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 90s, 10m or 72h
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    > duration('0s')
              topology:
                description: Topology sets limits for each zone, rack or other group
                  of nodes that share a label's value.
                items:
                  description: |-
                    Topology sets limits for each domain, such as a zone or a rack. A domain is the nodes that have
                    the same value for a label.
                  properties:
                    key:
                      description: Key is the node label, such as topology.kubernetes.io/zone.
                        Nodes without it form one domain.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxUnavailable:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxUnavailable is how many nodes of one domain may be unavailable: a number, or a percentage
                        of the domain's selected nodes.
                      maxLength: 8
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 1, or a percentage from 1%
                          to 100%
                        rule: 'type(self) == int ? self >= 1 && self <= 1000000 :
                          self.matches(''^([1-9][0-9]?|100)%$'')'
                    oneAtATime:
                      description: OneAtATime upgrades the domains one after another.
                      type: boolean
                    together:
                      description: |-
                        Together starts all outdated nodes of a domain at the same time. Nodes without the label
                        still start one by one.
                      type: boolean
                  required:
                  - key
                  type: object
                  x-kubernetes-validations:
                  - message: needs maxUnavailable, oneAtATime or together
                    rule: has(self.maxUnavailable) || has(self.oneAtATime) && self.oneAtATime
                      || has(self.together) && self.together
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - key
                x-kubernetes-list-type: map
              validation:
                description: Validation adds checks that an upgraded node must pass
                  before it returns to service.
                properties:
                  job:
                    description: |-
                      Job is the pod template of a Job that must succeed on the node. It runs in rollbook's own
                      namespace.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  pods:
                    description: |-
                      Pods selects validation pods. At least one must be on the node, and all must have become
                      Ready after the upgrade. A pod that was already Ready before it is evicted once, so that it
                      runs again.
                    properties:
                      namespace:
                        description: Namespace is the namespace of the pods.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      selector:
                        description: Selector selects the pods by their labels.
                        properties:
                          matchExpressions:
                            description: MatchExpressions are conditions that must
                              all be true.
                            items:
                              description: Requirement is one condition on a label.
                              properties:
                                key:
                                  description: Key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: Operator is In, NotIn, Exists or DoesNotExist.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: Values are the values for In and NotIn.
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
                            description: MatchLabels are labels that must all be present,
                              with these values.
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
                description: |-
                  WaitFor lets some pods, such as batch jobs, finish by themselves before their node is
                  drained.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations also selects the pods that have any one
                      of these annotations, with its value.
                    maxProperties: 16
                    minProperties: 1
                    type: object
                  cordon:
                    default: true
                    description: |-
                      Cordon says whether the node is cordoned while it waits. If false, the node keeps accepting
                      pods, and its upgrade starts once no selected pod is left.
                    type: boolean
                  podSelector:
                    description: PodSelector selects the pods to wait for, in any
                      namespace.
                    properties:
                      matchExpressions:
                        description: MatchExpressions are conditions that must all
                          be true.
                        items:
                          description: Requirement is one condition on a label.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: Operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values are the values for In and NotIn.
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
                        description: MatchLabels are labels that must all be present,
                          with these values.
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
                    description: |-
                      Timeout is how long to wait. After it, the drain begins even if the pods have not finished.
                      By default there is no limit.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        72h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) > duration('0s')
                type: object
                x-kubernetes-validations:
                - message: needs podSelector or annotations
                  rule: has(self.podSelector) || has(self.annotations)
              waves:
                description: |-
                  Waves split the rollout into stages, such as a canary, which run in order. The nodes that are
                  in no wave are upgraded last.
                items:
                  description: Wave is a group of nodes that must be upgraded before
                    later ones may start.
                  properties:
                    approval:
                      default: Auto
                      description: |-
                        Approval says how the next wave starts. With Auto it starts by itself. With Manual it also
                        waits for rollbook promote.
                      enum:
                      - Auto
                      - Manual
                      type: string
                    name:
                      description: Name identifies the wave in the status and in rollbook
                        promote.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeSelector:
                      description: |-
                        NodeSelector limits the wave to these nodes. If it is absent or empty, any node can be in the
                        wave.
                      properties:
                        matchExpressions:
                          description: MatchExpressions are conditions that must all
                            be true.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are the values for In and NotIn.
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
                          description: MatchLabels are labels that must all be present,
                            with these values.
                          maxProperties: 64
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    size:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        Size is how many nodes the wave upgrades: a number, or a percentage of the rollout's selected
                        nodes. By default it is every node that matches the wave's nodeSelector.
                      maxLength: 8
                      pattern: ^([1-9][0-9]?|100)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 1, or a percentage from 1%
                          to 100%
                        rule: type(self) in [string] || self >= 1 && self <= 1000000
                    soak:
                      description: |-
                        Soak is how long the wave's nodes must stay healthy after their upgrade before the next wave
                        starts.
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
              whileClaimed:
                description: WhileClaimed is labels and annotations that each node
                  has while rollbook works on it.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations may each have a value of up to 1,024
                      bytes.
                    maxProperties: 16
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels must not have a key that the rollout's own
                      selectors or topology use.
                    maxProperties: 16
                    type: object
                type: object
              windows:
                description: |-
                  Windows are weekly maintenance windows. If there are any, a node starts only while one is
                  open.
                items:
                  description: |-
                    Window is a weekly maintenance window. Nodes start only while a window is open. A node that has
                    started finishes even if the window closes.
                  properties:
                    days:
                      description: |-
                        Days are the days on which the window opens, such as Sat, saturday or Mon-Fri. The default is
                        every day.
                      items:
                        maxLength: 32
                        type: string
                      maxItems: 7
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    end:
                      description: |-
                        End is when the window closes. If it is not after start, it is on the next day. The default
                        is midnight.
                      maxLength: 16
                      type: string
                    start:
                      description: Start is when the window opens, such as 22:00,
                        4:00 or 10pm. The default is midnight.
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
              workloads:
                default: {}
                description: |-
                  Workloads limits how many replicas of an application are out at once, and names the pods
                  that must be interrupted together. It applies in mode Drain.
                properties:
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 25%
                    description: |-
                      MaxUnavailable is how many replicas of one Deployment or StatefulSet the rollout may have
                      out at the same time: a number, or a percentage of its replicas. A node waits until earlier
                      evicted replicas are back and Ready. It does not apply to pods that a PodDisruptionBudget
                      covers. 100% turns it off.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1, or a percentage from 1% to
                        100%
                      rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^([1-9][0-9]?|100)%$'')'
                  together:
                    description: |-
                      Together lists pod labels, such as jobset.sigs.k8s.io/jobset-name. The pods of one namespace
                      that have the same value for one of them are a gang. A gang's nodes are upgraded at the same
                      time, so that it is interrupted only once.
                    items:
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                type: object
            type: object
            x-kubernetes-validations:
            - fieldPath: .waitFor
              message: applies only in modes Drain and Replace
              rule: '!has(self.waitFor) || self.mode in [''Drain'', ''Replace'']'
            - fieldPath: .validation
              message: does not apply in mode Observe
              rule: '!has(self.validation) || self.mode != ''Observe'''
            - message: needs exactly one of spec.daemonSets, spec.nodeVersion and
                spec.maintenance
              rule: '[has(self.daemonSets), has(self.nodeVersion), has(self.maintenance)].exists_one(set,
                set)'
            - fieldPath: .maintenance
              message: cannot be added or removed; create another rollout
              rule: has(self.maintenance) == has(oldSelf.maintenance)
            - fieldPath: .mode
              message: must be Drain with maintenance
              rule: '!has(self.maintenance) || self.mode == ''Drain'''
            - fieldPath: .waves
              message: does not apply with maintenance
              rule: '!has(self.maintenance) || !has(self.waves) || size(self.waves)
                == 0'
            - fieldPath: .prepare
              message: does not apply with maintenance
              rule: '!has(self.maintenance) || !has(self.prepare)'
            - fieldPath: .compat
              message: does not apply with maintenance
              rule: '!has(self.maintenance) || !has(self.compat)'
            - fieldPath: .topology
              message: cannot have oneAtATime with maintenance
              rule: '!has(self.maintenance) || !has(self.topology) || !self.topology.exists(t,
                has(t.oneAtATime) && t.oneAtATime)'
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
            - fieldPath: .hooks
              message: does not apply in mode Observe
              rule: '!has(self.hooks) || size(self.hooks) == 0 || self.mode != ''Observe'''
            - fieldPath: .whileClaimed
              message: does not apply in mode Observe
              rule: '!has(self.whileClaimed) || self.mode != ''Observe'''
            - fieldPath: .prepare
              message: does not apply in mode Observe
              rule: '!has(self.prepare) || self.mode != ''Observe'''
            - fieldPath: .prepare.images
              message: has nothing to pull with nodeVersion.agent; use prepare.job
              rule: '!has(self.prepare) || !has(self.prepare.images) || !self.prepare.images
                || !has(self.nodeVersion) || !has(self.nodeVersion.agent)'
          status:
            default:
              observedGeneration: 0
            description: Status is rollbook's summary of the rollout. Its size does
              not grow with the cluster.
            properties:
              blocked:
                description: |-
                  Blocked lists up to ten nodes that are Deferred, or that wait for something other than their
                  turn.
                items:
                  description: NodeStatus is a node's phase in the rollout, and the
                    reason for it.
                  properties:
                    message:
                      description: Message explains the reason.
                      type: string
                    name:
                      description: Name is the node's name.
                      type: string
                    phase:
                      description: Phase is the node's phase, such as Draining, Deferred
                        or Failed.
                      type: string
                    reason:
                      description: Reason is a code for why the node is in that phase.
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
                description: Conditions are Ready, Reconciling and Stalled, following
                  the kstatus conventions.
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
                  DaemonSets are the DaemonSets that the target was taken from. If a DaemonSet's generation
                  differs from the one here, this status does not yet reflect its latest change.
                items:
                  description: DaemonSetStatus is one DaemonSet of the target.
                  properties:
                    failedRevisions:
                      description: |-
                        FailedRevisions are up to ten revisions whose run or whose pods have failed, the
                        latest first. rollbook rollback returns to one of them only if it is named.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    generation:
                      description: Generation is the generation of the DaemonSet that
                        rollbook has seen.
                      format: int64
                      type: integer
                    goodRevisions:
                      description: |-
                        GoodRevisions are up to ten revisions that the fleet has run, the last good one first.
                        rollbook rollback returns to one of them.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the DaemonSet's name.
                      type: string
                    namespace:
                      description: Namespace is the DaemonSet's namespace.
                      type: string
                    revision:
                      description: Revision is the controller-revision-hash of its
                        up-to-date pods.
                      type: string
                    uid:
                      description: UID is the DaemonSet's UID.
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
                description: Failed lists up to ten failed nodes.
                items:
                  description: NodeStatus is a node's phase in the rollout, and the
                    reason for it.
                  properties:
                    message:
                      description: Message explains the reason.
                      type: string
                    name:
                      description: Name is the node's name.
                      type: string
                    phase:
                      description: Phase is the node's phase, such as Draining, Deferred
                        or Failed.
                      type: string
                    reason:
                      description: Reason is a code for why the node is in that phase.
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
                description: |-
                  JournalHead is the journal's hash at the time the last run completed. Pass it to rollbook
                  journal verify --head to check that the journal was not rewritten.
                type: string
              lastControl:
                description: LastControl is the last request, such as pause or promote,
                  that rollbook has seen.
                properties:
                  action:
                    description: Action is pause, resume, promote, abort, rollback
                      or retry.
                    type: string
                  claimedBy:
                    description: ClaimedBy is the name that the caller gave. It is
                      not verified.
                    type: string
                  ignored:
                    description: |-
                      Ignored is true if the request named a target other than the rollout's, or a wave that the
                      rollout does not have.
                    type: boolean
                  manager:
                    description: Manager is the field manager that made the change.
                    type: string
                  reason:
                    description: Reason is why the caller asked, in their own words.
                    type: string
                  target:
                    description: Target is the target that the request named.
                    type: string
                  time:
                    description: Time is when rollbook saw the request.
                    format: date-time
                    type: string
                  wave:
                    description: Wave is the wave that the request named.
                    type: string
                required:
                - action
                - time
                type: object
              message:
                description: Message explains the reason, and says what would end
                  the wait.
                type: string
              moreFailed:
                description: MoreFailed names the failed nodes that are not among
                  those ten.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              nodes:
                description: Nodes is the number of selected nodes.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: Phase is Progressing, Paused, Waiting, Stalled, Halted,
                  Aborted or Complete.
                type: string
              reason:
                description: Reason is a code for what the rollout is waiting for.
                type: string
              run:
                description: Run is the number of the latest run. A run is the upgrade
                  of the nodes to one target.
                format: int32
                type: integer
              target:
                description: |-
                  Target identifies what the nodes are upgraded to. It is the node version, the revision hash
                  of the only DaemonSet, or a digest of the revisions of several DaemonSets.
                type: string
              wave:
                description: Wave is the name of the current wave. It is empty after
                  the last of spec.waves.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
