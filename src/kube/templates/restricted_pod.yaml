securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532 # if writes
  fsGroupChangePolicy: OnRootMismatch # if writes
  seccompProfile: {type: RuntimeDefault}
