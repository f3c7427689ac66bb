# Checks a pull request's FlowSchemas and priority levels, with no cluster and no secret.
# Copy it to .github/workflows/, and set the values under env.
name: API Priority and Fairness

on: pull_request

permissions:
  contents: read

env:
  MANIFESTS: deploy/production # A kustomization.
  TESTS: apf-tests.yaml
  KUBE_VERSION: "1.34"
  SEATS: "600" # --max-requests-inflight plus --max-mutating-requests-inflight.
  APF_ARCHIVE: https://files.example.com/apf/kubectl-apf_v0.1.0_linux_amd64.tar.gz
  APF_SHA256: the archive's hash from checksums.txt

defaults:
  run:
    shell: bash # Naming the shell turns on pipefail, so a failed build fails its step.

jobs:
  apf:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # The pull request's merge commit, and the base branch as its first parent.
          persist-credentials: false

      - name: Install kubectl apf
        id: install
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location --output apf.tar.gz "$APF_ARCHIVE"
          echo "$APF_SHA256  apf.tar.gz" | sha256sum --check
          mkdir apf
          tar -xzf apf.tar.gz -C apf kubectl-apf
          echo "$PWD/apf" >>"$GITHUB_PATH"

      - name: Lint
        run: |
          kubectl kustomize "$MANIFESTS" |
            kubectl apf lint --local --kube-version="$KUBE_VERSION" --server-concurrency="$SEATS" -f - -o github

      - name: Test
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          kubectl kustomize "$MANIFESTS" |
            kubectl apf test "$TESTS" --local --kube-version="$KUBE_VERSION" --server-concurrency="$SEATS" -f - -o github

      - name: Compare with the base branch
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
          # Both sides are built first, since a failed build would read as the deletion of every object.
          kubectl kustomize "$MANIFESTS" >"$RUNNER_TEMP/after.yaml"
          if [ -d "$RUNNER_TEMP/base/$MANIFESTS" ]; then
            kubectl kustomize "$RUNNER_TEMP/base/$MANIFESTS"
          fi >"$RUNNER_TEMP/before.yaml"
          cd "$RUNNER_TEMP"
          kubectl apf diff --local --kube-version="$KUBE_VERSION" --server-concurrency="$SEATS" \
            --base before.yaml -f after.yaml --fail-on=dangerous -o markdown >>"$GITHUB_STEP_SUMMARY"
