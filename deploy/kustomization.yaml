# Set your image here, and then: kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
images:
  - name: kubectl-apf
    newName: registry.invalid/kubectl-apf
    newTag: v0.0.0
# These need the Prometheus Operator.
# components:
#   - components/service-monitor
#   - components/prometheus-rule
