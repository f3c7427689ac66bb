apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: monitor
  namespace: kubectl-apf
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kubectl-apf
  policyTypes: [Ingress, Egress]
  # The metrics hold user names. Name the namespace of your Prometheus here.
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
  # No selector matches the apiservers, so this goes by their usual ports. The monitor needs no DNS.
  egress:
    - ports:
        - port: 443
        - port: 6443
        - port: 8443
