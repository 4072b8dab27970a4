#!/usr/bin/env bash
#
# Job local of the sweep golden, written by fabricbench. It needs no fabricbench to run:
#   bash THIS_FILE [RUN_FOLDER]
# Steps that have finished are skipped, so it can be run again.

# Sweeps' values are quoted so that they stay text, and some functions are only called by name.
# shellcheck disable=SC2016,SC2317,SC2329
set -u
run_dir=/fsx/run
run_dir=${1:-$run_dir}
cd "$run_dir" || exit 2
job_id=$$
nodes=$HOSTNAME
allocation=local.$job_id
# Containers and rented GPU hosts often have no other user.
((EUID != 0)) || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# The submitting shell's own settings would change what is measured. Those of `pass_env` are in the steps.
for name in $(compgen -e); do [[ ! $name =~ ^(NCCL|NVSHMEM|OFI_NCCL|FI|UCX)_ ]] || unset "$name"; done
epoch=$(($(date +%s) - SECONDS))
child=
stopping=
trap 'stopping=yes; [[ -z $child ]] || kill "$child" 2>/dev/null' TERM INT HUP

# Prints the host's side of the stack, and EFA's error counters summed over its devices.
describe_host() {
    local host device file name count gpus=0 efas=0 counters=
    # Not $HOSTNAME, which Slurm copies from the first node to the others.
    host=$(uname -n)
    say() { echo "host ${host%%.*} $1 ${2:-none}"; }
    first_line() { local line; [[ -r $1 ]] && read -r line <"$1" && echo "$line"; }
    for device in /dev/nvidia[0-9]*; do [[ -e $device ]] && gpus=$((gpus + 1)); done
    for device in /sys/class/infiniband/*; do
        [[ $device/device/driver -ef /sys/bus/pci/drivers/efa ]] || continue
        efas=$((efas + 1))
        for file in "$device"/ports/1/hw_counters/*{_err,_drops,_timeout_events,_remote_events,_conn_events}; do
            [[ -r $file ]] && read -r count <"$file" && counters+="${file##*/} $count"$'\n'
        done
    done
    say kernel "$(uname -r)"
    say instance "$(first_line /sys/class/dmi/id/product_name)"
    say driver "$(first_line /sys/module/nvidia/version)"
    say efa-module "$(first_line /sys/module/efa/version)"
    say gpus "$gpus"
    say efa-devices "$efas"
    say gdrdrv "$([[ -e /dev/gdrdrv ]] && echo present)"
    say memlock "$(ulimit -l)"
    [[ -z $counters ]] || printf %s "$counters" | awk '{ sum[$1] += $2 } END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' |
        while read -r name count; do say "counter:$name" "$count"; done
}

on_each_node() { "$@"; }

job_is_alive() { [[ -z $stopping ]]; }

if ! command -v timeout >/dev/null; then
    echo 'there is no `timeout` here, so steps run without their time limits' >&2
    timeout() { exec "${@:3}"; }
fi

record_hosts() {
    on_each_node bash -c "$(declare -f describe_host); describe_host" >"jobs/$allocation.$1" 2>&1
}

is_finished() {
    local record
    [[ -e $1.json && ! -e $1.retry ]] && read -r record <"$1.json" && [[ $record != *'"interrupted"'* ]]
}

# The hash of a squashfs file's superblock and tables, as `fabricbench inspect` shows it.
digest_of() {
    local tables
    [[ -n $1 ]] && tables=$(od -An -tu8 -j64 -N8 "$1") || return
    { head -c 96 "$1" && tail -c +$((tables + 1)) "$1"; } | sha256sum | cut -c1-64
}

# is_replaced IMAGE_FILE DIGEST
is_replaced() {
    [[ -n $1 && $(digest_of "$1") != "$2" ]] && echo "$1 has changed since this run was planned"
}

# Programs seldom notice that their output was lost, as on a full disk. This says so, and reads on.
keep_log() {
    trap '' TERM INT HUP
    cat >>"$1" || { echo lost && cat >/dev/null; }
}

# step ID SECONDS IMAGE_FILE DIGEST COMMAND...: leaves steps/ID/ATTEMPT.log and its record.
step() {
    local folder=steps/$1 limit=$2 digest=${4:-${3:+$(digest_of "$3")}} attempt=0 try started code outcome input loss
    while [[ -e $folder/$((attempt + 1)).log ]]; do attempt=$((attempt + 1)); done
    is_finished "$folder/$attempt" && return
    [[ -z $stopping ]] || exit 1
    is_replaced "$3" "$digest" && exit 2
    mkdir -p "$folder" || exit 2
    for try in 1 2 3; do
        attempt=$((attempt + 1)) started=$SECONDS outcome=exited loss=
        : >"$folder/$attempt.log" || exit 2
        coproc keep_log "$folder/$attempt.log"
        input=${COPROC[1]}
        exec 3>&"$input" 4<&"${COPROC[0]}" {input}>&-
        # In the background, since a trap waits for a command in the foreground.
        timeout --kill-after=10 "$limit" "${@:5}" </dev/null >&3 2>&1 3>&- 4<&- &
        child=$!
        exec 3>&-
        wait "$child"
        code=$?
        [[ -z $stopping ]] || wait "$child"
        child=
        # A process that the step has left behind can keep the log open.
        read -r -t 10 -u 4 loss
        if { ((code != 0)) && ! job_is_alive; } || is_replaced "$3" "$digest"; then
            outcome=interrupted stopping=yes
        elif [[ -n $loss ]]; then
            outcome=interrupted
        elif (((code == 124 || code == 137) && SECONDS - started >= limit - 1)); then
            outcome=timed-out
        fi
        printf '{"format": 1, "outcome": "%s", "exit_code": %d, "started": %d, "ended": %d, "job_id": "%s", "allocation": "%s", "nodes": "%s", "image_digest": "%s"}\n' \
            "$outcome" "$code" $((epoch + started)) $((epoch + SECONDS)) "$job_id" "$allocation" "$nodes" "$digest" >"$folder/.record" &&
            mv "$folder/.record" "$folder/$attempt.json" || exit 2
        echo "$1: $outcome with $code on try $try"
        [[ $outcome == interrupted ]] || return 0
        [[ -z $stopping ]] || exit 1
    done
}

record_hosts before

step nccl-all_reduce.1x4.83ac7eecc9.r1 600 '' '' \
    mpirun -n 4 --oversubscribe --bind-to none \
    env NCCL_ALGO=Ring NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV \
    /opt/nccl-tests/build/all_reduce_perf -b 8 -e 1073741824 -f 2 -w 5 -g 1

step nccl-all_reduce.1x4.83ac7eecc9.r2 600 '' '' \
    mpirun -n 4 --oversubscribe --bind-to none \
    env NCCL_ALGO=Ring NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV \
    /opt/nccl-tests/build/all_reduce_perf -b 8 -e 1073741824 -f 2 -w 5 -g 1

record_hosts after
exit 0
