--- # if version
apiVersion: v1
kind: ConfigMap
metadata:
  name: "${instance}-v${version}"
  namespace: "${namespace}"
  labels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
data:
  models.config: "${config}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "${instance}"
  namespace: "${namespace}"
  labels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    ${>pod}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: "${name}"}
      containers:
        - name: tufa
          image: "${image}"
          command: [tensorflow_model_server]
          args:
            - --port=8500
            - --rest_api_port=8501
            - --max_memory=${memory_budget}Mi
            - --model_config_file=/config/models.config # if version
            - "${argument}"
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          resources:
            requests: {cpu: "${threads}", memory: "${memory}Mi"}
            limits: {memory: "${memory_limit}Mi"}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests keep coming until every proxy has heard that the pod is going.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          ${>restricted_container}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true} # if version
      volumes:
        ${>volume}
        - name: config # if version
          configMap: {name: "${instance}-v${version}"}
---
apiVersion: v1
kind: Service
metadata:
  name: "${instance}"
  namespace: "${namespace}"
  labels:
    app.kubernetes.io/name: "${name}"
    app.kubernetes.io/component: "${component}"
    istio.io/use-waypoint: "${waypoint}"
    istio.io/use-waypoint-namespace: "${waypoint_namespace}"
spec:
  selector: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8501, targetPort: http, appProtocol: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: "${instance}"
  namespace: "${namespace}"
  labels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "${instance}"}
  minReplicas: ${min_replicas}
  maxReplicas: ${max_replicas}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "${instance}"
  namespace: "${namespace}"
  labels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: "${name}", app.kubernetes.io/component: "${component}"}
