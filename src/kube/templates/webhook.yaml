---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tufa-webhook, namespace: "${namespace}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tufa-webhook}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tufa-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tufa-webhook}
subjects: [{kind: ServiceAccount, name: tufa-webhook, namespace: "${namespace}"}]
--- # if key
apiVersion: v1
kind: Secret
metadata: {name: tufa-webhook, namespace: "${namespace}"}
type: kubernetes.io/tls
data:
  tls.crt: "${authority}"
  tls.key: "${key}"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tufa-webhook, namespace: "${namespace}"}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tufa-webhook}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tufa-webhook}
      # A new certificate brings new pods.
      annotations: {checksum/authority: "${checksum}"}
    spec:
      serviceAccountName: tufa-webhook
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tufa-webhook}
      ${>restricted_pod}
      containers:
        - name: webhook
          image: "${image}"
          command: [tufa, kube, webhook]
          args:
            - --bind-address=*
            - --model-root=/models
            - --cert=/tls/tls.crt
            - --key=/tls/tls.key
            - --max-memory=3G
          ports: [{name: https, containerPort: 8443}]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 4Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          ${>restricted_container}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        ${>volume}
        - name: tls
          secret: {secretName: tufa-webhook}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: tufa-webhook, namespace: "${namespace}"}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tufa-webhook}
---
apiVersion: v1
kind: Service
metadata: {name: tufa-webhook, namespace: "${namespace}"}
spec:
  selector: {app.kubernetes.io/name: tufa-webhook}
  ports: [{name: https, port: 8443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: tufa}
webhooks:
  - name: memory.pods.tufa
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {name: tufa-webhook, namespace: "${namespace}", port: 8443, path: /mutate}
      caBundle: "${authority}"
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    matchConditions:
      - name: names-a-model
        expression: "object.metadata.?annotations['tufa/model'].hasValue()"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: tufa}
webhooks:
  - name: models.pods.tufa
    ${>validator}
      - name: names-or-named-a-model
        expression: >-
          object.metadata.?annotations['tufa/model'].hasValue() ||
          oldObject != null && oldObject.metadata.?annotations['tufa/model'].hasValue()
  - name: secrets.pods.tufa
    ${>validator}
    namespaceSelector:
      matchLabels: {tufa/admission: all}
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["${namespace}"]}
