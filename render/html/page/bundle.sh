#!/bin/sh
# bundle.sh MODULE...: prints the modules as one, so that building needs no JavaScript tools.
# For that an import renames nothing, top-level names are unique, and a module comes after
# those whose values it uses while it loads.
set -eu

sed -e '/^import .*;$/d' -e '/^import /,/;$/d' -e 's/^export //' "$@"
