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
    resources: [pods, pods/ephemeralcontainers, pods/resize, pods/status]
matchConditions:
  # Other updates, such as a kubelet's or a finalizer's removal, must not wait for the webhook.
  - name: bears-on-admission
    expression: >-
      oldObject == null ||
      request.?subResource.orValue('') in ['ephemeralcontainers', 'resize'] ||
      [object, oldObject].exists(pod,
        pod.metadata.?labels.orValue({}).exists(key, key.startsWith('tufa/') &&
          object.metadata.?labels[key] != oldObject.metadata.?labels[key]) ||
        pod.metadata.?annotations.orValue({}).exists(key, key.startsWith('tufa/') &&
          object.metadata.?annotations[key] != oldObject.metadata.?annotations[key]))
