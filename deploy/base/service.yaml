apiVersion: v1
kind: Service
metadata:
  name: monitor
  namespace: kubectl-apf
  labels:
    app.kubernetes.io/name: kubectl-apf
spec:
  selector:
    app.kubernetes.io/name: kubectl-apf
  ports:
    - name: metrics
      port: 9090
      targetPort: metrics
