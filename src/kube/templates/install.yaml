--- # if own_namespace
apiVersion: v1
kind: Namespace
metadata:
  name: "${namespace}"
  labels:
    # The node agent's cache is a host path, which no stricter level allows.
    pod-security.kubernetes.io/enforce: privileged
${>webhook}
${>extender}
${>agent}
