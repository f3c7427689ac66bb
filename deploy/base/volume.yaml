# Keep this larger than the monitor's --max-size.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: recordings
  namespace: kubectl-apf
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 2Gi
