---
apiVersion: batch/v1
kind: Job
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
spec:
  completionMode: Indexed
  completions: ${shards}
  parallelism: ${shards}
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # Wrong usage, which no second attempt can mend.
      - action: FailJob
        onExitCodes: {containerName: tufa, operator: In, values: [2]}
  template:
    ${>pod}
      restartPolicy: Never
      containers:
        - name: tufa
          image: "${image}"
          command: [tufa, run]
          workingDir: /data
          args:
            - "${argument}"
            - "--shard=$(JOB_COMPLETION_INDEX)/${shards}"
            - "--output=${output_stem}-$(JOB_COMPLETION_INDEX)-of-${shards}${output_extension}"
          resources:
            requests: {cpu: "${threads}", memory: "${memory}Mi"}
            limits: {memory: "${memory_limit}Mi"}
          terminationMessagePolicy: FallbackToLogsOnError
          ${>restricted_container}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: data, mountPath: /data} # unless shared_claim
            - {name: models, mountPath: /data} # if shared_claim
            - {name: scratch, mountPath: /tmp}
      volumes:
        ${>volume}
        - {name: data, persistentVolumeClaim: {claimName: "${data_claim}"}}
        - {name: data, hostPath: {path: "${data_host_path}", type: Directory}}
        - {name: scratch, emptyDir: {}}
