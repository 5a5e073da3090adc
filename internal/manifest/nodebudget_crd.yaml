---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodebudgets.rollbook.dev
spec:
  group: rollbook.dev
  names:
    kind: NodeBudget
    listKind: NodeBudgetList
    plural: nodebudgets
    shortNames:
    - nbu
    singular: nodebudget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.maxUnavailable
      name: Max Unavailable
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.unavailable
      name: Unavailable
      type: integer
    - jsonPath: .status.allowed
      name: Allowed
      type: integer
    - jsonPath: .status.reason
      name: Reason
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
          NodeBudget limits how many nodes may be unavailable, across all rollouts. It is to nodes what a
          PodDisruptionBudget is to pods: it counts all the nodes that it selects, and every rollout obeys
          it on those nodes.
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
            description: Spec has the limits and the freezes.
            properties:
              freezes:
                description: Freezes are times in which no selected node starts, except
                  to be repaired.
                items:
                  description: Freeze is a change freeze. A node that has started
                    before it finishes.
                  properties:
                    from:
                      description: From is when the freeze begins, such as 2026-12-20T00:00:00Z.
                      format: date-time
                      type: string
                    reason:
                      description: Reason is shown wherever a node waits for the freeze.
                      maxLength: 256
                      type: string
                    until:
                      description: Until is when it ends.
                      format: date-time
                      type: string
                  required:
                  - from
                  - until
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .until
                    message: must be later than from
                    rule: self.until > self.from
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnavailable is how many selected nodes may be unavailable: a number or a percentage. A
                  node is unavailable if rollbook has claimed it, anyone has cordoned it, or it is NotReady.
                  With 0, no node is taken out of service. By default there is no limit.
                maxLength: 8
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 0, or a percentage from 0% to 100%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^([1-9]?[0-9]|100)%$'')'
              nodeSelector:
                description: NodeSelector limits the budget to these nodes. If it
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
              topology:
                description: Topology sets limits for each zone, rack or other group
                  of nodes that share a label's value.
                items:
                  description: |-
                    DomainLimit sets a limit for each domain. A domain is the selected nodes that have the same
                    value for a label.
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
                      - message: must be a number from 0, or a percentage from 0%
                          to 100%
                        rule: 'type(self) == int ? self >= 0 && self <= 1000000 :
                          self.matches(''^([1-9]?[0-9]|100)%$'')'
                  required:
                  - key
                  - maxUnavailable
                  type: object
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - key
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: needs maxUnavailable, topology or freezes
              rule: has(self.maxUnavailable) || has(self.topology) || has(self.freezes)
          status:
            description: Status is how much of the budget is used.
            properties:
              allowed:
                description: |-
                  Allowed is how many more maxUnavailable allows. It is 0 during a freeze. The limits for each
                  domain apply besides.
                format: int32
                type: integer
              message:
                description: Message explains the reason, and names the nodes and
                  the domains that use the budget up.
                type: string
              nodes:
                description: Nodes is the number of selected nodes.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              reason:
                description: Reason is HasRoom, UsedUp, Frozen, NoNodes or Invalid.
                type: string
              unavailable:
                description: Unavailable is how many of them are claimed, cordoned
                  or NotReady.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
