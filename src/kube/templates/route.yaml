---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: "${name}-${port_name}"
  namespace: "${namespace}"
  labels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: canary}
spec:
  parentRefs:
    - {group: "", kind: Service, name: "${name}", port: ${port}}
  rules:
    - backendRefs:
        - {name: "${name}", port: ${port}, weight: ${stable_weight}}
        - {name: "${name}-canary", port: ${port}, weight: ${canary_weight}}
