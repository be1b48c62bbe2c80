#!/usr/bin/env bash
# Prints the krew manifest of a release: krew.sh REPOSITORY-URL TAG FOLDER-OF-CHECKSUMS
set -euo pipefail
repository=$1 tag=$2 folder=$3

cat <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: quotum
spec:
  version: "$tag"
  homepage: "$repository"
  shortDescription: Predict, explain and size quotas
  description: |
    Says what LimitRange, ResourceQuota and ClusterResourceQuota will admit
    before anything is applied, why pods are missing afterwards, and what
    quota a set of workloads needs.
  platforms:
YAML

for checksum in "$folder"/quotum-*.tar.gz.sha256; do
  read -r sha256 archive <"$checksum"
  os=linux arch=amd64
  [[ $archive != *-darwin* ]] || os=darwin
  [[ $archive != *-aarch64-* ]] || arch=arm64
  cat <<YAML
    - selector:
        matchLabels: {os: $os, arch: $arch}
      uri: "$repository/releases/download/$tag/$archive"
      sha256: "$sha256"
      bin: quotum
YAML
done
