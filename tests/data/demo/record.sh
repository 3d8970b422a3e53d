#!/bin/sh
# Makes the demo's program and capture again. Run it as root on x86-64, from the top of the tree.
set -eu
folder=tests/data/demo
gcc -O0 -g -ffile-prefix-map="$PWD"=. -nostdlib -static -Wl,--build-id,-z,noseparate-code $folder/words.c -o $folder/words
install -D $folder/words /tmp/demo/words
(cd /tmp/demo && unshare --uts sh -c 'hostname demo && perf record -q -N -e cpu-clock:u -F 2000 -g --sample-cpu ./words')
zstd -q -19 -f /tmp/demo/perf.data -o $folder/perf.data.zst
chmod 644 $folder/words $folder/perf.data.zst
rm -r /tmp/demo
