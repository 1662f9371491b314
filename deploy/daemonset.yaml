# One agent on each node, reading that node's /var/log. Set the image, the logs and the path.
apiVersion: v1
kind: ConfigMap
metadata:
  name: millrace
data:
  # The agents reload when this changes.
  millrace.conf: |
    a1.sources = r1
    a1.channels = c1
    a1.sinks = k1

    a1.sources.r1.type = TAILDIR
    a1.sources.r1.filegroups = f1
    a1.sources.r1.filegroups.f1 = /var/log/shop/app.*
    a1.sources.r1.interceptors = clean when
    a1.sources.r1.interceptors.clean.type = etl
    a1.sources.r1.interceptors.when.type = event_time
    a1.sources.r1.interceptors.when.field = ts
    a1.sources.r1.channels = c1

    a1.channels.c1.type = memory

    a1.sinks.k1.type = hdfs
    a1.sinks.k1.channel = c1
    a1.sinks.k1.hdfs.path = hdfs://namenode:8020/origin_data/shop/log/%Y-%m-%d
    a1.sinks.k1.hdfs.timeZone = Asia/Shanghai
    a1.sinks.k1.hdfs.fileType = CompressedStream
    a1.sinks.k1.hdfs.codeC = gzip
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: millrace
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: millrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: millrace}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 20
      securityContext:
        # The kubelet makes the state folder for root. With no capabilities, root
        # reads only what its user and groups may: list the logs' group here.
        runAsUser: 0
        runAsGroup: 0
        supplementalGroups: [4]
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: millrace
          image: millrace
          imagePullPolicy: IfNotPresent
          args: [agent, -f, /etc/millrace/millrace.conf, --log-json, --metrics-addr, ":9464"]
          env:
            - {name: HADOOP_USER_NAME, value: millrace}
          ports:
            - {name: metrics, containerPort: 9464}
          # The agent waits at its start while the disk is full; a restart would not help.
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
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/millrace, readOnly: true}
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: state, mountPath: /var/lib/millrace}
      volumes:
        - name: config
          configMap: {name: millrace}
        - name: logs
          hostPath: {path: /var/log}
        # On the node, so that the next pod goes on where this one stopped.
        - name: state
          hostPath: {path: /var/lib/millrace-pod, type: DirectoryOrCreate}
