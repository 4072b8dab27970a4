#!/usr/bin/env bash
#SBATCH --job-name=golden.2n-01.ID
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --time=56
#SBATCH --output=/fsx/run/jobs/2n-01.%j.out
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --dependency=singleton
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --gpus-per-node=8
#SBATCH --partition=gpu
#
# Job 2n-01 of the sweep golden, written by fabricbench. It needs no fabricbench to run:
#   sbatch THIS_FILE [RUN_FOLDER]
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
job_id=${SLURM_JOB_ID:?submit this script with sbatch}
allocation=2n-01.$job_id.${SLURM_RESTART_COUNT:-0}
nodes=${FABRICBENCH_NODES:-$SLURM_JOB_NODELIST} step_name=fabricbench-step is_guest=''
# sbatch runs a copy of this script. Otherwise it is a guest in an allocation that was made for something else.
if [[ $0 != */slurm_script ]]; then
    is_guest=yes allocation=2n-01.$job_id.$epoch-$$ step_name+=-2n-01
    for name in $(compgen -e); do [[ ! $name =~ ^(SLURM|SRUN|PMI|PMIX)_ || $name =~ ^(SLURM_CONF|SLURM_CONF_SERVER|SLURM_JWT|SLURM_CLUSTERS|SLURM_SACK_SOCKET|SLURM_JOB_ID|SLURM_RESTART_COUNT|SLURM_PMIX_[^M].*|PMIX_MCA_.*)$ ]] || unset "$name"; done
    # The shell that started it may be a step itself, and hold every CPU.
    export SLURM_OVERLAP=1 SLURM_GPUS_PER_NODE=8
fi
if [[ -n $is_guest || ${SLURM_JOB_NUM_NODES:-} != 2 ]]; then
    mapfile -t hosts < <(scontrol show hostnames "$nodes" | head -n 2)
    ((${#hosts[@]} == 2)) || { echo "this job needs 2 nodes, and its allocation has only $nodes"; exit 2; }
    nodes=$(IFS=, && scontrol show hostlistsorted "${hosts[*]}")
fi
# On fewer nodes than TreeWidth, Slurm's tree barrier lets ranks through early, and MPI_Init can crash.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}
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
        $unbuffered head -c 14155776 && if IFS= read -r -n 65536 rest || [[ -n $rest ]]; then
            printf '%s\nfabricbench: this log has reached its limit, and only its last lines follow\n' "$rest" &&
                { echo && cat; } | tail -c 4718592 | tail -n +2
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
        2n-01 "$allocation" 2 "$job_start" $((epoch + SECONDS + $2)) "$step_seconds" "$1"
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

# on_each_node SECONDS COMMAND...: with --overlap, so that a step that is stuck doesn't hold it up.
on_each_node() {
    timeout --kill-after=10 "$(at_most "$1")" srun --overlap --mpi=none --nodelist="$nodes" --nodes=2 --ntasks=2 --ntasks-per-node=1 "${@:2}" </dev/null
}

ask_slurm() { timeout --kill-after=10 "$(at_most 60)" "$@" </dev/null 2>&1; }

# is_launch_error LOG: whether srun says that Slurm failed it, which no benchmark's failure makes it say.
is_launch_error() {
    grep -aqE '^srun: (error: .*(Unable to (confirm allocation|create step)|Task launch for .* failed|Node failure on)|Cancelled pending job step)' "$1" && return
    # What goes wrong while a step is killed for hanging is not why it hung.
    sed '/^srun: forcing job termination/q' "$1" | grep -aqE '^srun: error: .*(Unable to contact slurm controller|Socket timed out|io error with slurmstepd)' && return
    # A rank that ends at once can also keep the others from being launched.
    grep -aqE '^srun: error: task [0-9]+ launch failed' "$1" && ! grep -aqE '^srun: error: .*(Exited with exit code|Segmentation fault|Aborted)' "$1"
}

# Waits out a restart of the controller. Fails, and sets `trouble`, if the job is losing its nodes.
has_its_nodes() {
    local job
    until job=$(ask_slurm scontrol --oneliner show job "$job_id"); do
        [[ -z $stopping && $job != *'Invalid job id'* ]] || break
        [[ -z $job || $job == *controller* || $job == *'timed out'* ]] || return 0
        sleep 5
    done
    # Through a preemption's grace time, the job's state stays RUNNING.
    if [[ $job =~ ' PreemptTime='[0-9] ]]; then
        trouble=preempted suspects=''
    elif [[ $job != *' JobState=RUNNING '*" Restarts=${SLURM_RESTART_COUNT:-0} "* ]]; then
        trouble=stopped suspects=''
    else
        return 0
    fi
    return 1
}

# nodes_that_fail SECONDS COMMAND...: tries each node by itself, and prints those on which it fails.
nodes_that_fail() {
    local node
    for node in $(scontrol show hostnames "$nodes"); do
        timeout --kill-after=10 "$(at_most "$1")" srun --overlap --mpi=none --nodelist="$node" --nodes=1 --ntasks=1 --ntasks-per-node=1 "${@:2}" </dev/null >&2 ||
            echo "$node" &
    done | sort | paste -s -d , -
}

# blame TROUBLE COMMAND...: succeeds if the command fails on some nodes, which are then the suspects.
blame() {
    on_each_node 60 "${@:2}" && return 1
    # srun also fails while the controller is away, and once the job has ended.
    has_its_nodes || return 0
    suspects=$(nodes_that_fail 60 "${@:2}")
    [[ -n $suspects ]] && trouble=$1 || return 1
    has_its_nodes || true
}

# blame_some TROUBLE COMMAND...: the same, but what fails on every node is no node's fault.
blame_some() {
    blame "$@" || return 1
    are_all_suspects || return 0
    trouble='' suspects=''
    return 1
}

are_all_suspects() { (($(tr , ' ' <<<"$suspects" | wc -w) == 2)); }

# Prints our step if it outlives being killed for longer than Slurm allows. srun's own signal is lost
# while the controller is away, so it is sent again.
stuck_step() {
    local stuck limit='' since=$SECONDS
    while stuck=$(ask_slurm squeue --noheader --steps --jobs="$job_id" --format='%i %j' | sed -n "s/ $step_name\$//p" | grep -m 1 .); do
        if [[ -z $limit ]]; then
            ask_slurm scancel --signal=KILL "$stuck" >/dev/null
            limit=$(ask_slurm scontrol show config | grep -E '^UnkillableStepTimeout' | tr -d -c 0-9) since=$SECONDS
        fi
        if [[ -n $stopping ]] || ((SECONDS - since >= ${limit:-60})); then echo "$stuck" && return; fi
        sleep $((SECONDS - since < 2 ? 1 : 5))
    done
    return 1
}

# has_ended STEP: on a node, whether none of that step's processes is left there.
has_ended() {
    local processes
    processes=$(timeout 10 scontrol listpids "$1" "$SLURMD_NODENAME" 2>&1)
    (($? != 124)) && ! grep -q -E '^[0-9]+ ' <<<"$processes"
}

# find_trouble LOG EXIT_CODE [IMAGE]: Slurm notices a dead node only after minutes, so the nodes themselves are asked.
find_trouble() {
    local stuck
    # srun can exit with 0 when a node is set down, and so can a program that answers a preemption's signal.
    (($2 != 0)) || grep -aqE '^srun: error: | CANCELLED AT ' "$1" || return 0
    has_its_nodes || return 0
    blame node-lost true && return
    stuck=$(stuck_step) && trouble='node-wedged'
    # A controller that has lost track of a step that we killed doesn't list it.
    [[ -n $stuck || ! $2 =~ ^(124|137)$ ]] || stuck=$(grep -aoE "(STEP |StepId=)${job_id}[.][0-9]+" "$1" | grep -m 1 -o '[0-9.]*$')
    [[ -z $stuck ]] || blame node-wedged bash -c "$(declare -f has_ended); has_ended $stuck"
    [[ -z $trouble ]] || return 0
    blame_some no-folder test -d "$PWD/jobs" && return
    blame_some no-mount ls -d /fsx >/dev/null && return
    if [[ ${3:-} == /* ]] && blame no-image test -r "$3"; then
        ! are_all_suspects || trouble='image-unreadable' suspects=''
        return
    fi
    lacked_space "$1" && ! has_space . && trouble='disk-full' && return
    lacked_space "$1" && blame no-space bash -c "$(declare -f has_space); has_space /tmp /dev/shm" && return
    # An nvidia-smi that was already failing while steps passed says nothing.
    if [[ -z $has_passed ]] || ! grep -q ' nvidia-smi fails$' "jobs/$allocation.before"; then
        blame gpu-lost bash -c '! hash nvidia-smi 2>/dev/null || nvidia-smi -L >/dev/null' && return
    fi
    ! is_launch_error "$1" || trouble='launch-failed'
}

find_why_stopped() {
    suspects=$(ask_slurm sinfo --noheader --all --Node --nodes="$nodes" --states=down,fail --format='down %N' | sed -n 's/^down //p' | sort -u | paste -s -d , -)
    [[ -z $suspects ]] || trouble='node-lost'
}

# The job asks for other nodes by itself, as there may be no `fabricbench run` that follows it.
leave() {
    local job excluded=' ExcNodeList=([^( ]+)'
    [[ $trouble =~ ^(node-|gpu-lost|no-|preempted) && -z $stopping$is_guest ]] && ! is_out_of_time && ((${SLURM_RESTART_COUNT:-0} < 3)) || return 0
    job=$(ask_slurm scontrol --oneliner show job "$job_id")
    [[ $job == *' JobState=RUNNING '* ]] || return 0
    # The requeue sends SIGTERM at once, which may end the call itself, and must not end the next one.
    trap '' TERM
    ask_slurm scontrol requeue "$job_id" || (($? > 128)) || return 0
    stopping=yes
    # Slurm keeps jobs off a node that is dead or wedged, but it knows of no other fault.
    [[ -z $suspects || $trouble == node-* ]] && return
    [[ $job =~ $excluded ]] && suspects+=,${BASH_REMATCH[1]}
    # Without `timeout`, which would pass that signal on. Slurm's SIGKILL is its limit.
    scontrol update "JobId=$job_id" "ExcNodeList=$suspects"
}

record_hosts() {
    on_each_node 300 bash -c "$(declare -f describe_host); describe_host" >"jobs/$allocation.$1" 2>&1
}

# Prints a line for each EFA device of this node, with its byte and retransmission counters.
read_efa_counters() {
    local host device name count line
    host=$(uname -n)
    for device in /sys/class/infiniband/*; do
        [[ $device/device/driver -ef /sys/bus/pci/drivers/efa ]] || continue
        line=''
        for name in tx_bytes rx_bytes rdma_write_bytes rdma_write_recv_bytes retrans_bytes retrans_pkts retrans_timeout_events; do
            read -r count 2>/dev/null <"$device/ports/1/hw_counters/$name" && line+=" $name=$count"
        done
        [[ $line == ' tx_bytes='* ]] || return 1
        echo "efa ${host%%.*} ${device##*/}$line"
    done
}

# counter_rises BEFORE AFTER: what rose on each device. It prints no `end` if a counter was reset or a device came or went.
counter_rises() {
    printf '%s\nafter\n%s\n' "$1" "$2" | awk '
        $0 == "after" { is_after = 1 }
        { sub(/^ *[0-9]+: /, "") }
        $1 != "efa" { next }
        !is_after { devices++; for (i = 4; i <= NF; i++) { split($i, pair, "="); before[$2, $3, pair[1]] = pair[2] }; next }
        {
            devices--; line = $2 " " $3
            for (i = 4; i <= NF; i++) {
                split($i, pair, "=")
                if (!(($2, $3, pair[1]) in before) || (rise = pair[2] - before[$2, $3, pair[1]]) < 0) is_spoilt = 1
                else if (rise > 0) line = line sprintf(" %s=%.0f", pair[1], rise)
            }
            print line
        }
        END { if (!is_spoilt && devices == 0) print "end" }'
}

# `counters` is the latest reading while nothing has run since, so that one reading ends a step and begins the next.
counters=''
take_counters() {
    grep -q ' efa-devices [1-9]' "jobs/$allocation.before" &&
        counters=$(on_each_node 60 bash -c "$(declare -f read_efa_counters); read_efa_counters" 2>/dev/null) || counters=''
}

# record_counters FILE: of the attempt that `step` has just made.
record_counters() {
    local before=$counters
    counters=''
    [[ -n $before && -z $trouble ]] && ((code == 0)) || return 0
    take_counters
    [[ -z $counters ]] || patiently write "$1" %s "$(counter_rises "$before" "$counters")"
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
        [[ -n $counters$suspects ]] || take_counters
        started=$SECONDS ended=$SECONDS code=1 outcome=exited
        # A node that failed while the job was set up gets no launch.
        if [[ -z $suspects ]]; then launch "$log" "$2" "${@:5}"; else cat "jobs/$allocation".{before,unpack} >"$log" 2>/dev/null; fi
        step_seconds=$((step_seconds + ended - started))
        is_replaced "$image" "$digest" && trouble='image-replaced'
        (((code == 124 || code == 137) && ended - started >= $2 - 1)) && outcome=timed-out
        [[ -z $trouble ]] || outcome=interrupted
        record_counters "${log%.log}.counters"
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

# pyxis unpacks a named container once, and then leaves it on the node, often in its RAM. The name
# holds the image's digest, because pyxis would otherwise reuse another image's files.
# remove_containers PATTERN [PATTERN_TO_SPARE]: on a node.
remove_containers() {
    # pyxis withholds these from enroot, so they don't say where its containers are.
    unset ENROOT_{LIBRARY,SYSCONF,RUNTIME,CACHE,DATA,TEMP}_PATH
    enroot list | grep -E -e "$1" | grep -v -E -e "${2:-^$}" | xargs -r enroot remove --force
}

# clean_nodes PATTERN [PATTERN_TO_SPARE]
clean_nodes() {
    on_each_node 300 bash -c "$(declare -f remove_containers)"'; remove_containers "$@"' - "$@"
}

cleaner=''
clean_up() {
    # A guest's allocation goes on, so Slurm sends no signal to its cleaner.
    [[ -n $stopping && -z $is_guest || $trouble == node-* ]] || clean_nodes "_fabricbench-.*-$job_id\$"
    [[ -z $is_guest || -z $cleaner ]] || { kill -HUP "$cleaner" && wait "$cleaner"; }
}

watch_containers() {
    local alive
    # What a job that was killed outright has left.
    if alive=$(ask_slurm squeue --noheader --all --user="$UID" --format=%A); then
        clean_nodes '^pyxis_.*fabricbench-' "-(${alive//$'\n'/|})\$"
    fi
    # A job that is cancelled can start no step, so this one waits on each node for Slurm's signal.
    # Before Slurm 22.05 it would keep the other steps from starting.
    [[ $(srun --version) =~ \ (2[2-9]|[3-9][0-9])[.] ]] || return 0
    (trap '' TERM && exec srun --overlap --job-name=fabricbench-cleaner --mpi=none --no-kill --wait=0 --kill-on-bad-exit=0 --nodelist="$nodes" --nodes=2 --ntasks=2 --ntasks-per-node=1 \
        bash -c "$(declare -f remove_containers)"'; trap : TERM; sleep infinity & wait; trap "" TERM; remove_containers "$1"' - "_fabricbench-.*-$job_id\$" </dev/null) &
    cleaner=$!
}

# unpack IMAGE NAME FLAG...: an image that fails everywhere is at fault itself, and its steps will say how.
unpack() {
    local start=(--container-image="$1" --container-name="$2" "${@:3}" sh -c exit) log=jobs/$allocation.unpack
    [[ -z $stopping$suspects ]] || return 0
    on_each_node 1800 "${start[@]}" >"$log" 2>&1 && rm "$log" && return
    [[ -z $stopping ]] || return 0
    clean_nodes "_$2\$"
    trouble=''
    find_trouble "$log" 1 "$1"
    [[ -z $trouble ]] || return 0
    suspects=$(nodes_that_fail 1800 "${start[@]}") trouble='no-container'
    if [[ -z $suspects ]] || { are_all_suspects && ! lacked_space "$log"; }; then
        trouble='' suspects=''
    fi
}

record_hosts before || [[ -n $stopping ]] || find_trouble "jobs/$allocation.before" $?
watch_containers
unpack 'nvcr.io#team/nccl:26.05' "fabricbench-e07ad7a1a792f370-$job_id"
unpack /fsx/old.sqsh "fabricbench-a34c7c784e4b44f0-$job_id"

together nccl-all_reduce.old.2x8.f5cca6f650.r1 nccl-all_reduce.new.2x8.54953acd61.r1

step nccl-all_reduce.old.2x8.f5cca6f650.r1 600 /fsx/old.sqsh '' \
    srun --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1 --nodes=2 --ntasks-per-node=8 --ntasks=16 --nodelist="$nodes" --job-name="$step_name" \
    --container-image /fsx/old.sqsh --container-name "fabricbench-a34c7c784e4b44f0-$job_id" --container-mounts=/fsx:/fsx \
    env FI_PROVIDER=efa NCCL_ALGO=Ring NCCL_BUFFSIZE=8388608 NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV NCCL_P2P_NET_CHUNKSIZE=524288 PMIX_MCA_gds=hash \
    /opt/nccl-tests/build/all_reduce_perf -b 8 -e 1073741824 -f 2 -w 5 -g 1

step nccl-all_reduce.new.2x8.54953acd61.r1 600 nvcr.io/team/nccl:26.05 '' \
    srun --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1 --nodes=2 --ntasks-per-node=8 --ntasks=16 --nodelist="$nodes" --job-name="$step_name" \
    --container-image 'nvcr.io#team/nccl:26.05' --container-name "fabricbench-e07ad7a1a792f370-$job_id" --container-mounts=/fsx:/fsx \
    env FI_PROVIDER=efa NCCL_ALGO=Ring NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV PMIX_MCA_gds=hash \
    /opt/nccl-tests/build/all_reduce_perf -b 8 -e 1073741824 -f 2 -w 5 -g 1

together nccl-all_reduce.new.2x8.54953acd61.r2 nccl-all_reduce.old.2x8.f5cca6f650.r2

step nccl-all_reduce.new.2x8.54953acd61.r2 600 nvcr.io/team/nccl:26.05 '' \
    srun --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1 --nodes=2 --ntasks-per-node=8 --ntasks=16 --nodelist="$nodes" --job-name="$step_name" \
    --container-image 'nvcr.io#team/nccl:26.05' --container-name "fabricbench-e07ad7a1a792f370-$job_id" --container-mounts=/fsx:/fsx \
    env FI_PROVIDER=efa NCCL_ALGO=Ring NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV PMIX_MCA_gds=hash \
    /opt/nccl-tests/build/all_reduce_perf -b 8 -e 1073741824 -f 2 -w 5 -g 1

step nccl-all_reduce.old.2x8.f5cca6f650.r2 600 /fsx/old.sqsh '' \
    srun --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1 --nodes=2 --ntasks-per-node=8 --ntasks=16 --nodelist="$nodes" --job-name="$step_name" \
    --container-image /fsx/old.sqsh --container-name "fabricbench-a34c7c784e4b44f0-$job_id" --container-mounts=/fsx:/fsx \
    env FI_PROVIDER=efa NCCL_ALGO=Ring NCCL_BUFFSIZE=8388608 NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV NCCL_P2P_NET_CHUNKSIZE=524288 PMIX_MCA_gds=hash \
    /opt/nccl-tests/build/all_reduce_perf -b 8 -e 1073741824 -f 2 -w 5 -g 1

record_hosts after
exit 0
