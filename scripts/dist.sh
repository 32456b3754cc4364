#!/usr/bin/env bash
# Builds an archive with a static binary for each platform, and SHA256SUMS, in dist/.
# Run it as `make dist`. PLATFORMS="linux/amd64" builds fewer.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?run make dist}" "${GO_LDFLAGS:?run make dist}"

rm -rf dist
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	os=${platform%/*} arch=${platform#*/}
	name=planward_${VERSION}_${os}_$arch
	echo "dist/$name.tar.gz"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "$GO_LDFLAGS" -o "dist/$name/planward" ./cmd/planward
	cp -R docs deploy "dist/$name/"
	for file in README.md LICENSE; do
		[ ! -e $file ] || cp $file "dist/$name/"
	done
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz
else
	shasum -a 256 -- *.tar.gz
fi >SHA256SUMS
