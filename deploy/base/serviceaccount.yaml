# observer.yaml names this ServiceAccount and its namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: monitor
  namespace: kubectl-apf
