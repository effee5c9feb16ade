- name: models
  persistentVolumeClaim: {claimName: "${claim}"}
  hostPath: {path: "${host_path}", type: Directory}
