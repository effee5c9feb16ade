---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: "${waypoint}"
  namespace: "${waypoint_namespace}"
  namespace: "${namespace}" # unless waypoint_namespace
  labels: {istio.io/waypoint-for: service}
spec:
  gatewayClassName: istio-waypoint
  listeners:
    - name: mesh
      port: 15008
      protocol: HBONE
      allowedRoutes: # if waypoint_namespace
        namespaces: {from: All}
