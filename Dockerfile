# `make image` builds this, with GoReleaser's static binary as the context.
# It needs no CA bundle: a pod is given its cluster's CA certificate.
FROM scratch
COPY kubectl-apf LICENSE /
USER 65532:65532
ENTRYPOINT ["/kubectl-apf"]
