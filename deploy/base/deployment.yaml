apiVersion: apps/v1
kind: Deployment
metadata:
  name: monitor
  namespace: kubectl-apf
  labels:
    app.kubernetes.io/name: kubectl-apf
spec:
  # A monitor locks its directory, so the old pod must end before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: kubectl-apf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubectl-apf
    spec:
      serviceAccountName: monitor
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: monitor
          image: kubectl-apf
          args:
            - monitor
            - --all-apiservers
            - --dir=/data/recordings
            - --max-size=1Gi
            - --listen=0.0.0.0:9090
          ports:
            - name: metrics
              containerPort: 9090
          # Neither probe fails because the apiserver is in trouble.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          # No CPU limit, and room in memory: the dumps are largest during an incident.
          resources:
            requests: {cpu: 20m, memory: 96Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: recordings
              mountPath: /data
      volumes:
        - name: recordings
          persistentVolumeClaim:
            claimName: recordings
