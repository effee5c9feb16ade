admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: 30
clientConfig:
  service: {name: tufa-webhook, namespace: "${namespace}", port: 8443, path: /validate}
  caBundle: "${authority}"
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CREATE, UPDATE]
    resources: [pods, pods/ephemeralcontainers, pods/resize]
