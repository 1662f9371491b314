# Collectors that move a Kafka topic into HDFS. Set the image, and give them their configuration:
#   kubectl create configmap millrace-collector --from-file=millrace.conf=conf/kafka-to-hdfs.conf
# They reload when it changes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: millrace-collector
spec:
  # They share the topic's partitions, so any more than there are partitions stay idle.
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: millrace-collector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: millrace-collector}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: millrace-collector}
      containers:
        - name: millrace
          image: millrace
          imagePullPolicy: IfNotPresent
          args: [agent, -f, /etc/millrace/millrace.conf, --log-json, --metrics-addr, ":9464"]
          env:
            - {name: HADOOP_USER_NAME, value: millrace}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            # Files are staged on the node's disk until they are published.
            requests: {cpu: 500m, memory: 128Mi, ephemeral-storage: 10Gi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/millrace, readOnly: true}
            - {name: state, mountPath: /var/lib/millrace}
      volumes:
        - name: config
          configMap: {name: millrace-collector}
        # Kafka keeps whatever is not yet published, so this may go with its pod.
        - name: state
          emptyDir: {}
