# A quota is a sum over all the manifests, so the hook checks the paths in `args` and not only the files that changed.
- id: quotum
  name: quotum check
  description: Says what Kubernetes quotas will refuse. Needs quotum on PATH.
  language: system
  entry: quotum check
  args: [.]
  pass_filenames: false
  files: '(\.(ya?ml|json|tpl)|(^|/)quotum\.toml)$'
