metadata:
  labels:
    app.kubernetes.io/name: "${name}"
    app.kubernetes.io/component: "${component}"
    istio.io/dataplane-mode: ambient # if gateway
  annotations:
    tufa/model: "${model}"
    tufa/container: tufa
    tufa/batch-size: "${batch_size}"
    tufa/threads: "${threads}"
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  schedulerName: "${scheduler}"
  ${>restricted_pod}
