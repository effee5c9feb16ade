---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tufa-extender, namespace: "${namespace}"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tufa-extender}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tufa-extender}
    spec:
      automountServiceAccountToken: false
      ${>restricted_pod}
      containers:
        - name: extender
          image: "${image}"
          command: [tufa, kube, extender, --bind-address=*]
          ports: [{name: http, containerPort: 8888}]
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          ${>restricted_container}
---
apiVersion: v1
kind: Service
metadata: {name: tufa-extender, namespace: "${namespace}"}
spec:
  selector: {app.kubernetes.io/name: tufa-extender}
  ports: [{name: http, port: 8888}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tufa-scheduler, namespace: "${namespace}"}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {leaderElect: false}
    profiles: [{schedulerName: tufa}]
    extenders:
      - urlPrefix: "http://tufa-extender.${namespace}.svc:8888"
        filterVerb: filter
        prioritizeVerb: prioritize
        weight: 5
        nodeCacheCapable: false
        ignorable: true
        httpTimeout: 5s
--- # if scheduler_image
apiVersion: v1
kind: ServiceAccount
metadata: {name: tufa-scheduler, namespace: "${namespace}"}
--- # if scheduler_image
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tufa-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{kind: ServiceAccount, name: tufa-scheduler, namespace: "${namespace}"}]
--- # if scheduler_image
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tufa-volume-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects: [{kind: ServiceAccount, name: tufa-scheduler, namespace: "${namespace}"}]
--- # if scheduler_image
apiVersion: apps/v1
kind: Deployment
metadata: {name: tufa-scheduler, namespace: "${namespace}"}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: tufa-scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tufa-scheduler}
    spec:
      serviceAccountName: tufa-scheduler
      ${>restricted_pod}
      containers:
        - name: scheduler
          image: "${scheduler_image}"
          command: [kube-scheduler, --config=/config/config.yaml, --secure-port=0]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          ${>restricted_container}
          volumeMounts: [{name: config, mountPath: /config, readOnly: true}]
      volumes:
        - name: config
          configMap: {name: tufa-scheduler}
