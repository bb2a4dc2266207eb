#!/usr/bin/env bash
# unpack.sh FOLDER PACKAGE...: leaves the files of those Debian packages in FOLDER, unless it exists.
# Installing them would enable their services.
set -euo pipefail
folder=$1
shift

mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
[[ ! -d $folder ]] || exit 0

work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
if ! (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@") >&2; then
  echo "unpack.sh: cannot download $*; run apt-get update" >&2
  exit 125
fi
for file in "$work"/*.deb; do dpkg -x "$file" "$work/files"; done
mv -T "$work/files" "$folder"
