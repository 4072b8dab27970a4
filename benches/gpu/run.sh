#!/usr/bin/env bash
# benches/gpu/run.sh [GROUP]...: checks and times the workloads on this host's GPUs, and exits with 1
# if a check fails or a target is missed. docs/reference/workloads.md says what each group needs.
# The group_ functions are called by name.
# shellcheck disable=SC2317,SC2329
set -uo pipefail

here=$(dirname "$(realpath "$0")")
workload=${WORKLOAD:-$here/../../target/release/fabricbench-workload}
# shellcheck source=benches/report.sh
source "$here/../report.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
export NVSHMEM_REMOTE_TRANSPORT=none NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1
gpus=$(nvidia-smi --list-gpus | wc -l)
SIDES=(256 512 1024)
# 5% over what an H200 takes, whose L2 cache holds the fused pass back.
MAX_COPIES=([256]=2.8 [512]=2.85 [1024]=3.3)

on_ranks() { timeout --kill-after=10 "${LIMIT:-120}" mpirun -n "$1" --oversubscribe --bind-to none "${@:2}"; }

# launch RANKS ARGUMENT...: leaves the log in $work/log, or shows it and leaves it empty.
launch() {
    local share=()
    (($1 <= gpus)) || share=(--share-gpu)
    on_ranks "$1" "$workload" "${@:2}" "${share[@]}" >"$work/log" 2>&1 && return
    tail -n 20 "$work/log" >&2
    : >"$work/log"
}

figure() { sed -n -E "s/.*[ :]$1 ([0-9][^ ,;]*).*/\1/p" "$work/log"; }

difference() { awk "BEGIN { print sqrt(($1 / $2 - 1) ^ 2) }"; }

# right RANKS ARGUMENT...: the error of an FFT.
right() {
    local limit=1e-5
    [[ $* != *double* ]] || limit=1e-12
    launch "$1" fft --mode test "${@:2}"
    report "$1 ranks: ${*:2}" "$(figure error)" '' "< $limit"
}

refused() {
    on_ranks "$2" "$workload" "${@:3}" >"$work/log" 2>&1
    report "$2 ranks, refused with one message and exit 2: ${*:3}" "$(($? == 2 && $(grep -c "error: .*$1" "$work/log") == 1))" '' '== 1'
}

fft_ms() {
    launch 1 fft --warmup 5 --cycles 30 "$@"
    figure time_med
}

group_check_slab() {
    local ranks
    for ranks in 1 2 4; do
        right "$ranks" --engine slab -n 128x64x256
        right "$ranks" --engine slab -n 96x64x40 --precision double
    done
    right 3 --engine slab -n 50x37x21 --chunks 4 --dist y
    right 3 --engine slab -n 64x128x64 --precision double --chunks 3
    right 3 --engine slab -n 7x10x33 --input real --precision double --chunks 4
    right 3 --engine slab -n 500x301 --input real --no-graph
    right 2 --engine slab -n 4000x6000 --dist y
    right 1 --engine slab -n 30x20x1 --input real --force-exchange
    refused 'smaller size' 1 fft --engine slab -n 30000
    refused 'share a GPU' $((gpus + 1)) fft --engine slab
}

# Stores to every rank, puts to every other rank, and both.
group_check_slab_nvshmem() {
    local ranks slab=(--engine slab --backend nvshmem)
    for ranks in 2 3 4; do
        right "$ranks" "${slab[@]}" -n 128x64x256
        right "$ranks" "${slab[@]}" -n 128x64x256 --store-ranks 1
    done
    grep '^# library' "$work/log"
    right 3 "${slab[@]}" -n 64x128x128 --store-ranks 2 --input real --precision double --chunks 3
    right 4 "${slab[@]}" -n 50x37x21 --store-ranks 2 --chunks 4 --dist y
    right 3 "${slab[@]}" -n 500x301 --input real
    right 1 "${slab[@]}" -n 64 --force-exchange
}

# Each side that the fused kernels take, along each axis.
group_check_fused() {
    local size flags
    for size in 64x512x2048 128x1024x64 256x2048x128 512x64x256 1024x128x512 2048x256x1024; do
        for flags in '' '--input real' '--precision double' '--input real --precision double'; do
            # shellcheck disable=SC2086
            right 1 --engine slab --kernels fused -n "$size" $flags
        done
    done
    right 3 --engine slab --kernels fused -n 128x64x256 --input real --chunks 2
}

group_check_cufftmp() {
    local ranks
    for ranks in 1 2 4; do
        right "$ranks" --engine cufftmp -n 128x64x256
        right "$ranks" --engine cufftmp -n 50x37x21 --precision double --dist y
    done
    grep '^# library' "$work/log"
    right 2 --engine cufftmp -n 51x37x21 --input real --dist y
    right 2 --engine cufftmp -n 500x301 --input real --precision double
    refused 'smaller size' 1 fft --engine cufftmp -n 30000
}

group_check_cufftmp_nccl() {
    right 2 --engine cufftmp --backend nccl -n 128x64x256
    right 2 --engine cufftmp --backend nccl -n 51x37x21 --precision double --input real
    grep '^# library' "$work/log"
}

group_time_slab() {
    local side copy cufft ours by_cufft forced eager compiled flags
    nvcc -O2 -arch=native "$here/fft_baselines.cu" -lcufft -o "$work/cufft" || exit 2
    for side in "${SIDES[@]}"; do
        read -r copy cufft < <("$work/cufft" "$side")
        ours=$(fft_ms --engine slab -n "$side")
        by_cufft=$(fft_ms --engine slab -n "$side" --kernels cufft)
        report "$side^3: a device copy" "$copy" ms
        report "  cuFFT's 3D plan" "$cufft" ms
        report "  slab, $ours ms, against that" "$(ratio "$ours" "$cufft" 3)" times '<= 1.05'
        report "  the same in device copies" "$(ratio "$ours" "$copy")" copies "<= ${MAX_COPIES[$side]}"
        report "  slab --kernels cufft, $by_cufft ms, against that" "$(ratio "$by_cufft" "$cufft" 3)" times '<= 1.05'
        read -r eager compiled < <(python3 "$here/baselines.py" jax "$side")
        report "  JAX's two stages, $eager ms, against slab" "$(ratio "$eager" "$ours")" times
        report "  the same under jit, $compiled ms" "$(ratio "$compiled" "$ours")" times '> 1'
        forced=$(fft_ms --engine slab -n "$side" --force-exchange --backend nvshmem)
        report "  slab --force-exchange --backend nvshmem, $forced ms, against slab" "$(ratio "$forced" "$ours" 3)" times '<= 1.1'
        report "  the same with --kernels cufft" "$(fft_ms --engine slab -n "$side" --force-exchange --backend nvshmem --kernels cufft)" ms
        report "  slab --force-exchange --backend nccl" "$(fft_ms --engine slab -n "$side" --force-exchange)" ms
        report "  the same with --kernels cufft" "$(fft_ms --engine slab -n "$side" --force-exchange --kernels cufft)" ms
    done
    for flags in '' --no-graph --force-exchange '--force-exchange --no-graph'; do
        # shellcheck disable=SC2086
        report "64^3: slab $flags" "$(fft_ms --engine slab -n 64 $flags)" ms
    done
}

# against_cufft SIZE ARGUMENT...: the fused kernels must win wherever they are the default.
against_cufft() {
    local fused cufft target
    fused=$(fft_ms --engine slab -n "$@")
    if grep -q 'kernels fused' "$work/log"; then
        cufft=$(fft_ms --engine slab --kernels cufft -n "$@") target='< 1'
    else
        cufft=$fused fused=$(fft_ms --engine slab --kernels fused -n "$@") target=''
    fi
    report "$*: fused, $fused ms, against cufft's $cufft" "$(ratio "$fused" "$cufft")" times "$target"
}

group_time_fused() {
    local side precision input
    for precision in single double; do
        for side in 128 "${SIDES[@]}"; do
            against_cufft "$side" --input real --precision "$precision"
        done
        # A rank's planes and rows of 2048^3 on 32 ranks.
        for input in complex real; do
            against_cufft 64x2048x2048 --precision "$precision" --input "$input" --force-exchange
            against_cufft 2048x64x2048 --precision "$precision" --input "$input"
        done
    done
    against_cufft 64x2048x2048
    against_cufft 128 --input real --force-exchange
}

group_time_cufftmp() {
    local side plain ours
    nvcc -O2 -arch=native -DWITH_MP -I"${CUFFTMP_HOME:?name the folder that has include and lib}/include" \
        -ccbin mpicxx "$here/fft_baselines.cu" -Xlinker "$(echo "$CUFFTMP_HOME"/lib/libcufftMp.so.??)" \
        -Xlinker --allow-shlib-undefined -o "$work/cufftmp" || exit 2
    for side in "${SIDES[@]}"; do
        plain=$(on_ranks 1 "$work/cufftmp" "$side")
        ours=$(fft_ms --engine cufftmp -n "$side")
        report "$side^3: cufftmp, $ours ms, against a C++ loop's $plain" "$(ratio "$ours" "$plain" 3)" times '<= 1.03'
    done
}

group_llm() {
    local options precision ours theirs at
    for options in '--mode tp' '--mode sp --precision float32' '--mode sp' '--mode ulysses' '--tp 1'; do
        # shellcheck disable=SC2086
        launch 2 llm -s 256 -d 512 --layers 2 --iterations 2 --bucket 3e6 $options
        report "2 ranks: llm $options, wrong elements" "$(figure elements:)" '' '== 0'
    done
    for precision in bfloat16 float32; do
        launch 1 llm --precision "$precision" -s 4608 -d 9216 --layers 2
        mapfile -t ours < <(figure tflops)
        read -r -a theirs < <(python3 "$here/baselines.py" torch "$precision" 4608 9216 2)
        for at in 0 1 2 3; do
            report "llm $precision, product $at: ${ours[at]-} TFlop/s against PyTorch" "$(ratio "${ours[at]-}" "${theirs[at]-}" 3)" times '>= 0.95'
        done
    done
}

group_gray_scott() {
    local layout ours change theirs their_change
    for layout in '1 1' '2 1' '2 2' '4 4' '4 2'; do
        launch "${layout% *}" gray-scott -n 30x25x18 --time-ranks "${layout#* }" --steps 2 --dt 1 --verify
        report "${layout% *} ranks, ${layout#* } in time: gray-scott against one CPU" "$(figure l2_error)" '' '< 1e-12'
    done
    launch 2 gray-scott -n 60x45 --precision single --time-ranks 2 --steps 2 --verify
    report "2 ranks, 2 in time: the same in 2D and single precision" "$(figure l2_error)" '' '< 1e-5'
    launch 1 gray-scott -n 256
    ours=$(ratio "$(figure time)" 1000) change=$(figure change)
    read -r theirs their_change < <(python3 "$here/baselines.py" cupy 256 15)
    report "256^3: CuPy's step, $theirs ms, against gray-scott's $ours" "$(ratio "$theirs" "$ours")" times '> 1'
    report "  the difference of their results" "$(difference "$change" "$their_change")" '' '< 1e-9'
}

group_check_rayleigh_benard() {
    local roll=(rayleigh-benard --start roll --rayleigh 1e4 --width 2) adaptivity layout expected
    launch 1 "${roll[@]}" -n 48x32 --end 8 --dt 0.125 --sweeps 7
    report "rayleigh-benard: a roll's Nusselt number against 3.284945" "$(difference "$(figure nusselt)" 3.284945)" '' '< 1e-6'
    report "  its divergence" "$(figure divergence)" '' '< 1e-14'
    for adaptivity in none dt dt-k; do
        launch 1 "${roll[@]}" -n 26x22 --end 0.6 --dt 0.3 --adaptivity "$adaptivity" --device cpu
        expected=$(figure reynolds)
        for layout in '1 1' '3 1' '4 2' '4 4'; do
            launch "${layout% *}" "${roll[@]}" -n 26x22 --end 0.6 --dt 0.3 --adaptivity "$adaptivity" --time-ranks "${layout#* }"
            report "${layout% *} ranks, ${layout#* } in time, adaptivity $adaptivity: against one CPU" "$(difference "$(figure reynolds)" "$expected")" '' '< 1e-10'
        done
    done
    refused 'blew up' 2 rayleigh-benard --share-gpu -n 32x16 --start roll --dt 1 --end 100
}

group_time_rayleigh_benard() {
    local size ours solves theirs their_solves their_reynolds
    for size in 4096x1024 2048x512 1024x256; do
        launch 1 rayleigh-benard -n "$size" --start roll
        ours=$(ratio "$(figure time)" 1000) solves=$(ratio "$(figure solve_time)" "$(figure time)")
        report "$size: a step of rayleigh-benard" "$ours" ms
        report "  the share of its solves" "$solves" '' '< 0.333'
    done
    read -r theirs their_solves their_reynolds < <(python3 -B "$here/rayleigh_benard.py" 1024 256 5)
    report "  CuPy's step, $theirs ms, against that" "$(ratio "$theirs" "$ours")" times '>= 3'
    report "  the same without its solves, which take $their_solves ms" "$(ratio "($theirs - $their_solves)" "$ours")" times
    launch 1 rayleigh-benard -n 1024x256 --start roll --end 0.05
    report "  the difference of their results" "$(difference "$(figure reynolds)" "$their_reynolds")" '' '< 1e-9'
}

# moe_right RANKS ARGUMENT...
moe_right() {
    launch "$1" moe --iterations 3 --warmup 1 "${@:2}"
    report "$1 ranks: moe ${*:2}, wrong tokens" "$(figure tokens:)" '' '== 0'
}

# moe_fails STATUS MESSAGE ARGUMENT...: on two ranks.
moe_fails() {
    on_ranks 2 "$workload" moe --share-gpu --iterations 2 --warmup 0 --tokens 32 "${@:3}" >"$work/log" 2>&1
    report "2 ranks, fails with exit $1: moe ${*:3}" "$(($? == $1 && $(grep -c "$2" "$work/log") >= 1))" '' '== 1'
}

group_check_moe() {
    local engine ranks
    for engine in nvshmem nccl; do
        for ranks in 1 2 4; do
            moe_right "$ranks" --engine "$engine" --mode decode
            moe_right "$ranks" --engine "$engine" --mode prefill
        done
        grep '^# library' "$work/log"
        moe_right 3 --engine "$engine" --mode prefill --force-exchange --tokens 1100 --experts 9 --top-k 2 --routing skewed
        moe_right 4 --engine "$engine" --precision bf16 --hidden 2880 --tokens 1 --top-k 1
        moe_fails 1 '&&&& FAILED' --engine "$engine" --inject drop
        moe_fails 1 '&&&& FAILED' --engine "$engine" --inject corrupt --mode prefill
        moe_fails 1 '&&&& FAILED' --engine "$engine" --inject corrupt-return
    done
    moe_right 4 --puts peer --tokens 1 --top-k 1 --force-exchange
    moe_right 2 --puts token --mode prefill --tokens 300 --precision bf16
    moe_fails 2 'waiting for the tokens of rank 1' --inject stall --timeout 4
    moe_fails 2 'timed out after 4 s in round-trip' --inject stall --timeout 4 --engine nccl
}

# moe_us ARGUMENT...: the round trip, dispatch and combine on one rank.
moe_us() {
    launch 1 moe "$@"
    figure time | xargs printf '%.1f '
}

group_time_moe() {
    local mode ours dispatch combine eager queued copy flags
    for mode in decode prefill; do
        read -r ours dispatch combine < <(moe_us --mode "$mode")
        read -r eager queued copy < <(python3 "$here/baselines.py" moe "$mode" | xargs printf '%.1f ')
        report "moe/$mode: dispatch" "$dispatch" us
        report "  combine" "$combine" us
        if [[ $mode == decode ]]; then
            report "  the round trip" "$ours" us '<= 60'
        else
            report "  the round trip, $ours us, against a device copy's $copy" "$(ratio "$ours" "$copy")" times '<= 1.5'
        fi
        report "  PyTorch, $eager us, against that" "$(ratio "$eager" "$ours")" times '>= 3'
        report "  the same with its launches hidden, $queued us" "$(ratio "$queued" "$ours")" times
        for flags in "--puts $([[ $mode == decode ]] && echo peer || echo token)" '--engine nccl' '--engine nccl --force-exchange'; do
            # shellcheck disable=SC2086
            read -r ours _ < <(moe_us --mode "$mode" $flags)
            report "  the round trip with $flags" "$ours" us
        done
    done
}

(($# > 0)) || set -- check_slab check_slab_nvshmem check_fused check_cufftmp check_cufftmp_nccl time_slab \
    time_fused time_cufftmp llm gray_scott check_rayleigh_benard time_rayleigh_benard check_moe time_moe
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
for name; do "group_$name" || missed=1; done
exit $missed
