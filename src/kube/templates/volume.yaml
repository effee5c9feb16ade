- name: models
  persistentVolumeClaim: # if claim
    claimName: "${claim}"
    readOnly: true # unless shared_claim
  hostPath: {path: "${host_path}", type: Directory}
