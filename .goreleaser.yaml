version: 2
project_name: ssa-sim

builds:
  - main: ./cmd/ssa-sim
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

# An unpacked archive is also a Helm plugin.
archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - "*.md"
      - docs
      - examples
      - src: packaging/plugin.yaml
        strip_parent: true

checksum:
  name_template: checksums.txt

dockers:
  - dockerfile: packaging/Dockerfile
    image_templates: ['{{ envOrDefault "IMAGE" "ssa-sim" }}:{{ .Version }}']
    skip_push: '{{ not (isEnvSet "IMAGE") }}'

krews:
  - skip_upload: true
    homepage: https://github.com/ssa-sim/ssa-sim
    url_template: "https://github.com/ssa-sim/ssa-sim/releases/download/{{ .Tag }}/{{ .ArtifactName }}"
    short_description: Predict a deploy, and explain its conflicts
    description: |
      Runs a helm or kubectl command against a simulator that only reads the cluster,
      and shows what would change, what would fail and why, and which fixes work.

release:
  github: {owner: ssa-sim, name: ssa-sim}
  draft: true

changelog:
  disable: true # CHANGELOG.md is written by hand.
