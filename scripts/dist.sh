#!/usr/bin/env bash
# Builds the release archive for this machine's platform. DuckDB needs cgo, so each platform builds its own.
set -euo pipefail
cd "$(dirname "$0")/.."

version="${VERSION:-$(git describe --tags --always --dirty)}"
name="fieldtrail_${version}_$(go env GOOS)_$(go env GOARCH)"
stage="dist/$name"
rm -rf "$stage"
mkdir -p "$stage/completions"

make build BINARY="$stage/fieldtrail" BUILDFLAGS="-trimpath -buildvcs=true" LDFLAGS_GO="-X github.com/fieldtrail/fieldtrail/cmd.version=$version"
ln -s fieldtrail "$stage/kubectl-fieldtrail"
for shell in bash zsh fish; do
  "$stage/fieldtrail" completion "$shell" >"$stage/completions/fieldtrail.$shell"
done
cp -R LICENSE README.md docs "$stage/"

notices() {
  echo "fieldtrail is built with the Go standard library and these modules."
  printf '\n===== Go\n\n'
  # Homebrew keeps the licence one folder above GOROOT.
  cat "$(go env GOROOT)/LICENSE" 2>/dev/null || cat "$(go env GOROOT)/../LICENSE"
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/fieldtrail | sort -u |
    while read -r module module_version dir; do
      printf '\n===== %s %s\n\n' "$module" "$module_version"
      files=$(find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort)
      [ -n "$files" ] || { echo "$module has no licence file: find its terms before releasing" >&2; exit 1; }
      while read -r file; do cat "$file"; done <<<"$files"
    done
}
notices >"$stage/NOTICES"

tar -C dist -czf "dist/$name.tar.gz" "$name"
rm -r "$stage"
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi >SHA256SUMS
echo "dist/$name.tar.gz"
