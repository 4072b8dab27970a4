#!/usr/bin/env bash
#
# Job local of the sweep golden, written by fabricbench. It needs no fabricbench to run:
#   bash THIS_FILE [RUN_FOLDER]
# Steps that have finished are skipped, so it can be run again.

# Sweeps' values are quoted so that they stay text, some functions are only called by name, and not every
# back end uses every variable.
# shellcheck disable=SC2016,SC2034,SC2317,SC2329
set -u
run_dir=/fsx/run
run_dir=${1:-$run_dir}
cd "$run_dir" || exit 2
[[ ! -e plan.json ]] || grep -q -m 1 '"ID"' plan.json || { echo "$run_dir now holds another run"; exit 2; }
echo "$UID" >"jobs/$UID.user"
epoch=$(($(date +%s) - SECONDS))
job_start=$epoch
job_id=$$
nodes=$(uname -n)
allocation=local.$job_id
# Containers and rented GPU hosts often have no other user.
((EUID != 0)) || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# The submitting shell's own settings would change what is measured. Those of `pass_env` are in the steps.
for name in $(compgen -e); do [[ ! $name =~ ^(NCCL|NVSHMEM|OFI_NCCL|FI|UCX)_ ]] || unset "$name"; done
# `trouble` is what the cluster did to the latest attempt, and `suspects` are the nodes at fault.
child='' stopping='' resumed='' trouble='' suspects='' troubles=0 has_passed=''
trap 'stopping=yes; [[ -z $child ]] || kill "$child" 2>/dev/null' TERM INT HUP
trap 'resumed=yes' CONT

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
        for file in "$device"/ports/1/hw_counters/*{_err,_drops,_remote_events,_conn_events} "$device"/hw_counters/reg_mr_err; do
            [[ -r $file ]] && read -r count <"$file" && counters+="${file##*/} $count"$'\n'
        done
    done
    say kernel "$(uname -r)"
    say instance "$(first_line /sys/class/dmi/id/product_name)"
    say driver "$(first_line /sys/module/nvidia/version)"
    say efa-module "$(first_line /sys/module/efa/version)"
    say gpus "$gpus"
    ! hash nvidia-smi 2>/dev/null || say nvidia-smi "$(nvidia-smi -L >/dev/null 2>&1 && echo works || echo fails)"
    say efa-devices "$efas"
    say gdrdrv "$([[ -e /dev/gdrdrv ]] && echo present)"
    say memlock "$(ulimit -l)"
    [[ -z $counters ]] || printf %s "$counters" | awk '{ sum[$1] += $2 } END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' |
        while read -r name count; do say "counter:$name" "$count"; done
}

is_marked() { [[ -e $1 || -e $1.gz ]]; }

# mark FILE WHY: it is not left empty, as tidying tends to delete such files.
mark() { echo "$2" >"$1"; }

# is_finished ID: also sets `attempt` to the step's latest, and `record` and `ending` to what that says.
is_finished() {
    local file pattern='"outcome": *"(exited|timed-out)",[[:space:]]*"exit_code": *([0-9]+),.*[}]'
    attempt=0 record=''
    for file in "steps/$1"/*; do
        [[ ${file##*/} =~ ^([1-9][0-9]*)[.] ]] && ((BASH_REMATCH[1] > attempt)) && attempt=${BASH_REMATCH[1]}
    done
    file=steps/$1/$attempt
    ! is_marked "$file.retry" && ! is_marked "$file.moved" || return 1
    [[ ! -e $file.json.gz ]] || record=$(gzip -dc "$file.json.gz")
    [[ ! -e $file.json ]] || read -r -d '' record <"$file.json"
    [[ $record =~ $pattern ]] && ending="${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"
}

is_skipped() { is_marked jobs/all.skip || is_marked "jobs/${1%.r*}.skip"; }

is_open() { ! is_skipped "$1" && ! is_finished "$1"; }

# skip_after_failure ID: skips the whole run if it is to fail fast, and a test whose first repeats failed alike.
skip_after_failure() {
    local repeat first=''
    [[ ! -e fail-fast ]] || mark jobs/all.skip "$1 failed"
    for ((repeat = 1; repeat <= 3; repeat++)); do
        is_finished "${1%.r*}.r$repeat" && [[ $ending != 'exited 0' ]] || return 0
        # srun may give the signal with which it ended the other ranks, in the place of the rank's own code.
        [[ $ending =~ ^exited\ (137|143)$ || $ending == "${first:=$ending}" ]] || return 0
    done
    mark "jobs/${1%.r*}.skip" 'its first repeats failed alike'
}

# together ID...: a repeat's images are compared with each other, so they must run on the same nodes.
# If it was begun on others, its launches from there are made again. A failure stays as it is.
together() {
    local id has_open=''
    for id; do is_open "$id" && has_open=yes; done
    [[ -n $has_open ]] || return 0
    for id; do
        ! is_skipped "$id" && is_finished "$id" && [[ $ending == 'exited 0' && $record != *"\"$nodes\""* ]] &&
            patiently mark "steps/$id/$attempt.moved" "its repeat goes on on $nodes"
    done
}

# The hash of a squashfs file's superblock, its tables and what follows them, as `fabricbench inspect` shows it.
digest_of() {
    local tables
    [[ $1 == /* && -r $1 ]] && tables=$(od -An -tu8 -j64 -N8 "$1") || return
    { head -c 96 "$1" && tail -c +$((tables + 1)) "$1"; } | sha256sum | cut -c1-64
}

# expect_contents IMAGE SHA256 STAMP: for a file that fabricbench didn't seal, whose digest leaves out its data.
declare -A planned_sha256=() known_stamp=()
expect_contents() { planned_sha256[$1]=$2 known_stamp[$1]=$3; }

# Such a file is read only if it has been touched, and then once in a job.
has_other_contents() {
    local stamp
    [[ -n ${planned_sha256[$1]:-} ]] || return 1
    stamp=$(LC_ALL=C stat -Lc '%i %s %.9Y %.9Z' "$1")
    [[ $stamp == "${known_stamp[$1]}" || $(sha256sum <"$1") == "${planned_sha256[$1]} "* ]] || return 0
    known_stamp[$1]=$stamp
    return 1
}

# is_replaced IMAGE DIGEST
is_replaced() {
    [[ $1 == /* && -r $1 ]] && { [[ $(digest_of "$1") != "$2" ]] || has_other_contents "$1"; } &&
        echo "$1 has changed since this run was planned"
}

# Keeps the head and the tail of what a step prints. Programs seldom notice that their output was lost,
# as on a full disk, so this says so, and reads on.
keep_log() {
    local rest unbuffered=''
    trap '' TERM INT HUP
    ! hash stdbuf 2>/dev/null || unbuffered='stdbuf -o0'
    {
        $unbuffered head -c 12976128 && if IFS= read -r -n 65536 rest || [[ -n $rest ]]; then
            printf '%s\nfabricbench: this log has reached its limit, and only its last lines follow\n' "$rest" &&
                { echo && cat; } | tail -c 4325376 | tail -n +2
        fi
    } >>"$1" || { echo lost && cat >/dev/null; }
}

lacked_space() { grep -aqE 'No space left on device|Disk quota exceeded' "$1"; }

# has_space FOLDER...: 256 MiB on each. A library may also say that it has no space when it means memory.
has_space() { df -Pk "$@" | awk 'NR > 1 && $4 < 262144 { exit 1 }'; }

# A shared disk is often full only for a moment, and nodes are too dear to wait for longer.
patiently() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [[ -z $stopping ]] && ((SECONDS < deadline)) || exit 2
        sleep 2
    done
}

create() { mkdir -p "${1%/*}" && : >"$1"; }

# write FILE FORMAT VALUE...: the file appears whole or not at all.
write() {
    # shellcheck disable=SC2059
    printf "$2\n" "${@:3}" >"${1%/*}/.${1##*/}" && mv "${1%/*}/.${1##*/}" "$1"
}

# Of the attempt that `step` has just made.
write_record() {
    local name=${image//\\/\\\\}
    write "$1" '{"format": 1, "outcome": "%s", "exit_code": %d, "started": %d, "ended": %d, "job_id": "%s", "allocation": "%s", "nodes": "%s", "image": "%s", "image_digest": "%s", "log_bytes": %d, "trouble": "%s"}' \
        "$outcome" "$code" $((epoch + started)) $((epoch + ended)) "$job_id" "$allocation" "$nodes" "${name//\"/\\\"}" "$digest" "$(wc -c <"$log")" "$trouble"
}

# note_trouble LOG
note_trouble() {
    [[ $trouble != stopped ]] || find_why_stopped
    troubles=$((troubles + 1))
    write "jobs/$allocation.$troubles.trouble" '{"format": 1, "cause": "%s", "nodes": [%s], "job_id": "%s", "log": "%s"}' \
        "$trouble" "${suspects:+\"${suspects//,/\", \"}\"}" "$job_id" "$1"
}

# `stop_at` is when the job must have ended, if it has a budget or a deadline. It begins to stop a little earlier.
stop_at='' stop_from='' step_seconds=0
[[ -z $stop_at ]] || stop_from=$((stop_at - (stop_at - epoch < 180 ? 2 + (stop_at - epoch) / 10 : 20)))

is_out_of_time() { [[ -n $stop_at ]] && ((epoch + SECONDS >= stop_from)); }

# at_most SECONDS: a time-out that ends no later than the job must.
at_most() {
    local left=$((${stop_at:-epoch + SECONDS + $1} - epoch - SECONDS))
    echo $((left >= $1 ? $1 : left > 1 ? left : 1))
}

# note_usage STATE SECONDS: for so much longer it would hold its nodes, if this script died now.
note_usage() {
    write "jobs/$allocation.usage" '{"format": 1, "job": "%s", "allocation": "%s", "nodes": %d, "started": %d, "until": %d, "step_seconds": %d, "state": "%s"}' \
        local "$allocation" 1 "$job_start" $((epoch + SECONDS + $2)) "$step_seconds" "$1"
}

clean_up() { :; }

at_exit() {
    local state=ended
    [[ -z $stopping ]] || ! is_out_of_time || state='out-of-time'
    [[ -z $watcher ]] || kill "$watcher" 2>/dev/null
    clean_up
    note_usage "$state" 0
}

watcher=''
trap at_exit EXIT
! is_out_of_time || { echo "The run's budget or deadline leaves this job no time." && stopping=yes && exit 1; }
note_usage running "$(at_most 300)"

on_each_node() { "${@:2}"; }

# There is no scheduler to ask, and no other node to go to.
find_trouble() { (($2 == 0)) || ! lacked_space "$1" || has_space . || trouble='disk-full'; }
find_why_stopped() { :; }
leave() { :; }

if ! command -v timeout >/dev/null; then
    echo 'there is no `timeout` here, so steps run without their time limits' >&2
    timeout() { exec "${@:3}"; }
elif command -v setsid >/dev/null; then
    timeout() { exec setsid timeout "$@"; }
fi

# kill_session ID: mpirun puts each rank in a process group of its own, and can end before they do.
kill_session() {
    local process status
    for process in /proc/[0-9]*; do
        read -r status 2>/dev/null <"$process/stat" && [[ ${status##*) } =~ ^.\ [0-9]+\ [0-9]+\ $1\  ]] &&
            kill -KILL "${process#/proc/}" 2>/dev/null
    done
}

record_hosts() {
    on_each_node 300 bash -c "$(declare -f describe_host); describe_host" >"jobs/$allocation.$1" 2>&1
}

# launch LOG SECONDS COMMAND...: for `step`. It sets `code`, and `trouble` if the attempt says nothing of the benchmark.
launch() {
    local input loss
    coproc keep_log "$1"
    input=${COPROC[1]} trouble='' resumed=''
    exec 3>&"$input" 4<&"${COPROC[0]}" {input}>&-
    # In the background, since a trap waits for a command in the foreground.
    timeout --kill-after=10 "${@:2}" </dev/null >&3 2>&1 3>&- 4<&- &
    child=$!
    exec 3>&-
    [[ -z $stopping ]] || kill "$child"
    until wait "$child"; code=$?; ((code <= 128)) || ! kill -0 "$child" 2>/dev/null; do :; done
    ((code == 0)) || kill_session "$child"
    child='' ended=$SECONDS
    # A process that the step has left behind can keep the log open.
    read -r -t 10 -u 4 loss
    [[ -z $loss ]] || trouble='disk-full'
    [[ -n $stopping$trouble ]] || find_trouble "$1" "$code" "$image"
    # Both signals also upset the search for a cause, so they outrank what it found. A job that is
    # being ended gets the one just before the other.
    [[ -z $resumed || $trouble =~ ^(stopped|preempted)$ ]] || trouble=suspended suspects=''
    [[ -z $stopping ]] || trouble=stopped suspects=''
}

# step ID SECONDS IMAGE DIGEST COMMAND...: leaves steps/ID/ATTEMPT.log and its record.
step() {
    local image=$3 digest=$4 try log started ended code outcome
    is_open "$1" || return 0
    ! is_out_of_time || stopping=yes
    [[ -z $stopping ]] || exit 1
    [[ -n $digest ]] || digest=$(digest_of "$image")
    is_replaced "$image" "$digest" && exit 2
    for try in 1 2 3; do
        attempt=$((attempt + 1))
        log=steps/$1/$attempt.log
        patiently create "$log"
        note_usage running "$(at_most $(($2 + 300)))"
        started=$SECONDS ended=$SECONDS code=1 outcome=exited
        # A node that failed while the job was set up gets no launch.
        if [[ -z $suspects ]]; then launch "$log" "$2" "${@:5}"; else cat "jobs/$allocation".{before,unpack} >"$log" 2>/dev/null; fi
        step_seconds=$((step_seconds + ended - started))
        is_replaced "$image" "$digest" && trouble='image-replaced'
        (((code == 124 || code == 137) && ended - started >= $2 - 1)) && outcome=timed-out
        [[ -z $trouble ]] || outcome=interrupted
        patiently write_record "${log%.log}.json"
        echo "$1: $outcome with $code on try $try${trouble:+ ($trouble${suspects:+: $suspects})}"
        if [[ -z $trouble ]]; then
            if ((code == 0)); then has_passed=yes; else skip_after_failure "$1"; fi
            return 0
        fi
        note_trouble "$log"
        [[ $trouble =~ ^(suspended|disk-full|launch-failed)$ ]] || break
    done
    leave
    exit 1
}

record_hosts before || [[ -n $stopping ]] || find_trouble "jobs/$allocation.before" $?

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
