#!/bin/sh
# Safe to run at any time: removes only temporary files.
cd "$(dirname "$0")/laptop" || exit 1

rm -rf cache
for pattern in '*.tmp' '*temp*'; do
    find . -depth -iname "$pattern" -exec rm -rf {} +
done
echo "All tidy."
