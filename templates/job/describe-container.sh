# shellcheck shell=sh
# describe-container PROGRAM...: prints what a step finds inside its image, which may hold little but sh.
read -r host </proc/sys/kernel/hostname
say() { echo "host ${host%%.*} $1 ${2:-none}"; }
count() { if [ -e "$1" ]; then echo $#; else echo 0; fi; }

say rank "${PMIX_RANK:-${PMI_RANK:-}}"
say memlock "$(while read -r _ a b limit _; do [ "$a $b" != 'locked memory' ] || echo "$limit"; done </proc/self/limits)"
say gdrdrv "$([ ! -e /dev/gdrdrv ] || echo present)"
say cuda "${CUDA_VERSION:-}"

gpus=$(count /dev/nvidia[0-9]*) driver=
[ ! -r /sys/module/nvidia/version ] || read -r driver </sys/module/nvidia/version
# A device file can be there, and yet be closed to the job or have no working GPU behind it.
if nvidia_smi=$(command -v nvidia-smi || command -v /usr/bin/nvidia-smi); then
    gpus=0
    for version in $("$nvidia_smi" --query-gpu=driver_version --format=csv,noheader); do
        case $version in [0-9]*.[0-9]*) gpus=$((gpus + 1)) driver=$version ;; esac
    done
fi
say gpus "$gpus"

efas=0
for device in /dev/infiniband/uverbs*; do
    # shellcheck disable=SC3013
    [ ! -w "$device" ] || [ ! "/sys/class/infiniband_verbs/${device##*/}/device/driver" -ef /sys/bus/pci/drivers/efa ] || efas=$((efas + 1))
done
say efa-devices "$efas"

libcuda=
cached=$(PATH=$PATH:/sbin ldconfig -p 2>/dev/null | while read -r name _ _ path; do [ "$name" != libcuda.so.1 ] || printf %s: "${path%/*}"; done)
folders=${LD_LIBRARY_PATH:-}:$cached
IFS=:
for folder in $folders /usr/lib/*-linux-gnu /usr/lib64 /usr/lib; do
    [ -n "$libcuda" ] || [ ! -e "$folder/libcuda.so.1" ] || libcuda=$folder/libcuda.so.1
done
unset IFS
say libcuda "$libcuda"
# NVIDIA's compatibility package brings a newer libcuda than the host's driver has.
loaded=$(readlink -f "$libcuda" 2>/dev/null)
case $loaded in */compat/*libcuda.so.[0-9]*.*) driver=${loaded##*.so.} ;; esac
say driver "$driver"

# In MiB, the lowest of the node's memory, what Slurm grants, and what a cgroup enforces.
read -r _ memory _ </proc/meminfo
memory=$((memory / 1024))
lower_to() { case $1 in '' | 0 | *[!0-9]*) ;; *) [ $(($1 / $2)) -ge "$memory" ] || memory=$(($1 / $2)) ;; esac }
lower_to "${SLURM_MEM_PER_NODE:-}" 1
lower_to $((${SLURM_MEM_PER_CPU:-0} * ${SLURM_CPUS_ON_NODE:-0})) 1
group=/$(while IFS=: read -r id _ path; do [ "$id" != 0 ] || echo "$path"; done </proc/self/cgroup)
while [ -n "$group" ]; do
    group=${group%/*}
    [ ! -r "/sys/fs/cgroup$group/memory.max" ] || { read -r limit <"/sys/fs/cgroup$group/memory.max" && lower_to "$limit" 1048576; }
done
say memory "$memory"

missing=
for program; do
    case $program in *.py) [ -r "$program" ] ;; */*) [ -x "$program" ] ;; *) command -v "$program" >/dev/null ;; esac || missing="$missing $program"
    for library in $(ldd "$(command -v "$program")" 2>/dev/null | while read -r name _ state; do [ "$state" != 'not found' ] || echo "$name"; done); do
        case "$missing " in *" $library "*) ;; *) missing="$missing $library" ;; esac
    done
done
say missing "${missing# }"
