apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: monitor
  namespace: kubectl-apf
  labels:
    app.kubernetes.io/name: kubectl-apf
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: kubectl-apf
  endpoints:
    - port: metrics
      interval: 15s
