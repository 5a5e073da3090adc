# The API that NVIDIA's operators ask for nodes with. Its fields, defaults and limits must stay those of
# github.com/Mellanox/maintenance-operator/api, whose clients use it. The descriptions say what rollbook does.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodemaintenances.maintenance.nvidia.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: maintenance.nvidia.com
  scope: Namespaced
  names: {kind: NodeMaintenance, listKind: NodeMaintenanceList, plural: nodemaintenances, singular: nodemaintenance}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    selectableFields: [{jsonPath: .spec.nodeName}, {jsonPath: .spec.requestorID}]
    additionalPrinterColumns:
    - {name: Node, type: string, jsonPath: .spec.nodeName}
    - {name: Requestor, type: string, jsonPath: .spec.requestorID}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Phase, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: Asks for a node to be taken out of service. Delete it to give the node back.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Who wants which node, and what must happen to its pods first.
            type: object
            required: [nodeName, requestorID]
            properties:
              nodeName:
                description: The node that is wanted.
                type: string
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: cannot be changed; create another NodeMaintenance}
              requestorID:
                description: Who asks, written like a DNS name, such as firmware.example.com.
                type: string
                minLength: 2
                maxLength: 63
                pattern: '^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*$'
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: cannot be changed; create another NodeMaintenance}
              additionalRequestors:
                description: Others who work on the node under this request. Once it is deleted, the node stays out until each has left this list.
                type: array
                x-kubernetes-list-type: set
                items: {type: string}
              cordon:
                description: Whether to cordon the node. With a drainSpec, rollbook cordons it in any case.
                type: boolean
                default: true
              waitForPodCompletion:
                description: Pods that get time to finish before the drain.
                type: object
                properties:
                  podSelector:
                    description: Their labels, as kubectl -l takes them. If it is empty, no pod is waited for.
                    type: string
                  timeoutSeconds:
                    description: The drain begins after this long, even if some still run. 0 sets no limit.
                    type: integer
                    format: int32
                    minimum: 0
                    default: 0
              drainSpec:
                description: The pods to evict. Without it, all pods stay.
                type: object
                properties:
                  podSelector:
                    description: Evict only pods with these labels, as kubectl -l takes them.
                    type: string
                  podEvictionFilters:
                    description: Evict only pods that match one of these entries, as well as podSelector.
                    type: array
                    items:
                      type: object
                      properties:
                        byResourceNameRegex:
                          description: A regular expression. A pod matches if it is found in the name of a resource that the pod requests.
                          type: string
                  force:
                    description: Also evict pods that no controller will create again.
                    type: boolean
                    default: false
                  deleteEmptyDir:
                    description: Also evict pods that have an emptyDir volume, whose data is then lost.
                    type: boolean
                    default: false
                  timeoutSeconds:
                    description: A drain that takes longer is given up. 0 sets no limit.
                    type: integer
                    format: int32
                    minimum: 0
                    default: 300
          status:
            description: The answer.
            type: object
            properties:
              conditions:
                description: rollbook writes Ready, and the node may be worked on while its reason is Ready. The requestor may write RequestorFailed.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [lastTransitionTime, message, reason, status, type]
                  properties:
                    type:
                      type: string
                      maxLength: 316
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string, minLength: 1, maxLength: 1024, pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'}
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
              waitForCompletion:
                description: rollbook does not write this. Run rollbook why NODE.
                type: array
                items: {type: string}
              drain:
                description: rollbook does not write this. Run rollbook why NODE.
                type: object
                required: [drainProgress, evictionPods, totalPods]
                properties:
                  totalPods: {type: integer, format: int32, minimum: 0}
                  evictionPods: {type: integer, format: int32, minimum: 0}
                  drainProgress: {type: integer, format: int32, minimum: 0}
                  waitForEviction: {type: array, items: {type: string}}
