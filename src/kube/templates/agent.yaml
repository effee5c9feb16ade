---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tufa-agent, namespace: "${namespace}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tufa-agent}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tufa-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tufa-agent}
subjects: [{kind: ServiceAccount, name: tufa-agent, namespace: "${namespace}"}]
---
# RBAC cannot narrow a patch to one Node, or to some of its keys.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tufa-agent}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: is-the-agent
      expression: "request.userInfo.username == 'system:serviceaccount:${namespace}:tufa-agent'"
  validations:
    - message: an agent may change only its own Node
      expression: >-
        request.userInfo.?extra['authentication.kubernetes.io/node-name'].orValue([]) ==
        [object.metadata.name]
    - message: an agent may change only labels and annotations that start with tufa/
      expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [object, oldObject].all(node,
          node.metadata.?labels.orValue({}).all(key, key.startsWith('tufa/') ||
            object.metadata.?labels[key] == oldObject.metadata.?labels[key]) &&
          node.metadata.?annotations.orValue({}).all(key, key.startsWith('tufa/') ||
            object.metadata.?annotations[key] == oldObject.metadata.?annotations[key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tufa-agent}
spec: {policyName: tufa-agent, validationActions: [Deny]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: tufa-agent, namespace: "${namespace}"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tufa-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tufa-agent}
    spec:
      serviceAccountName: tufa-agent
      # The kubelet makes the cache's folder as root's. The group is the servers'.
      securityContext:
        runAsUser: 0
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: "${image}"
          command: [tufa, kube, agent]
          args: [--node=$(NODE), --model-root=/models, --cache=/cache]
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          ${>restricted_container}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: cache, mountPath: /cache}
      volumes:
        ${>volume}
        - name: cache
          hostPath: {path: "${cache}", type: DirectoryOrCreate}
