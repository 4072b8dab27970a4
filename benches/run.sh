#!/usr/bin/env bash
# benches/run.sh [render|squash|rebuild|parse|assess|long|compare|limits|year|plan|slurm]...: measures the release build
# against its targets, and exits with 1 if one is missed. docs/reference/performance.md has the method.
# The bench_ functions are called by name.
# shellcheck disable=SC2317,SC2329
set -euo pipefail

project=$(dirname "$(dirname "$(realpath "$0")")")
fabricbench=${CARGO_TARGET_DIR:-$project/target}/release/fabricbench
work=$(mktemp -d /tmp/fbXXXXXX)
slurm_up=$project/tests/cluster/scripts/slurm-up.sh
trap '"$slurm_up" down "$work/slurm"; rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
# shellcheck source=benches/report.sh
source "$project/benches/report.sh"

# milliseconds RUNS COMMAND...: the median wall time, or nothing if a run fails.
milliseconds() {
    local run start
    for ((run = 0; run < $1; run++)); do
        rm -rf out
        start=${EPOCHREALTIME/./}
        "${@:2}" >/dev/null 2>stderr || { cat stderr >&2; return 1; }
        echo $((${EPOCHREALTIME/./} - start))
    done | sort -n | awk -v runs="$1" '{ times[NR] = $1 } END { if (NR == runs) printf "%.1f", times[int((NR + 1) / 2)] / 1000 }'
}

# The peak resident memory of the command itself, without that of the programs that it starts.
megabytes() {
    local peak=0 now
    rm -rf out
    "$@" >/dev/null 2>&1 &
    while now=$(awk '/^VmHWM/ { print $2 }' "/proc/$!/status" 2>/dev/null) && [[ -n $now ]]; do
        peak=$now
        sleep 0.01
    done
    wait $! || (($? == 1 || $? == 3))
    echo $((peak * 1024 / 1000000))
}

bench_render() {
    report "render efa-2025-03" "$(milliseconds 51 "$fabricbench" render efa-2025-03)" ms '< 10'
}

# The steps of `enroot import dockerd://`, with these options for mksquashfs.
unpack_then_pack() {
    local container
    container=$(docker create "$1" none)
    mkdir -p out/tree
    docker export "$container" | tar -C out/tree -px --anchored --exclude='dev/*'
    mksquashfs out/tree out/image.sqsh -all-root -no-progress "${@:2}"
    rm -rf out/tree
    docker rm "$container"
}

bench_squash() {
    local image=fabricbench-test-bench ours default same
    "$project/tests/cluster/scripts/base-image.sh"
    printf 'extends: cpu\nbase: fabricbench-test-base\nversions: {rust: base}\npackages: [gcc]\n' >image.yaml
    local build=("$fabricbench" build image.yaml --network host --tag "$image")
    "${build[@]}" >/dev/null 2>stderr || { cat stderr >&2; return 1; }
    report "build, when nothing has changed" "$(milliseconds 5 "${build[@]}")" ms '< 1000'
    report "the image to convert, on $(docker info --format '{{.Driver}}')" $(($(docker image inspect --format '{{.Size}}' "$image") / 1000000)) MB
    ours=$(milliseconds 3 "$fabricbench" squash "$image" -o out/image.sqsh)
    default=$(milliseconds 3 unpack_then_pack "$image" -comp lzo -noD -exit-on-error)
    same=$(milliseconds 3 unpack_then_pack "$image" -comp zstd -Xcompression-level 1)
    report "squash" "$ours" ms
    report "  speed-up over unpack-then-pack, enroot's defaults" "$(ratio "$default" "$ours")" times '>= 2.5'
    report "  speed-up over unpack-then-pack, same compressor" "$(ratio "$same" "$ours")" times
    report "  our own memory" "$(megabytes "$fabricbench" squash "$image" -o out/image.sqsh)" MB '< 100'
}

# A variable that no earlier run has set makes every layer on the base new, and so the first build cold.
# The workload is compiled as users get it, and with none of its crates in the cache.
bench_rebuild() {
    local base=fabricbench-test-cold cold bump
    "$project/tests/cluster/scripts/base-image.sh"
    printf 'FROM fabricbench-test-base\nENV CARGO_PROFILE_RELEASE_OPT_LEVEL=3 CARGO_BUILD_BUILD_DIR=/tmp/%s\n' "$EPOCHSECONDS" |
        DOCKER_BUILDKIT=0 docker build --quiet --tag "$base" - >/dev/null 2>&1
    printf 'extends: wheels\nbase: %s\nversions: {rust: base}\n' "$base" >wheels.yaml
    local build=("$fabricbench" build wheels.yaml --network host --tag fabricbench-test-rebuilt -o wheels.sqsh)
    cold=$(milliseconds 1 "${build[@]}")
    report "build wheels, cold" "$cold" ms
    bump=$(milliseconds 1 "${build[@]}" --set nccl=2.32.7)
    report "  after an NCCL bump" "$bump" ms
    report "  the cold build takes" "$(ratio "$cold" "$bump")" times '>= 3'
    report "  its .sqsh" $(($(wc -c <wheels.sqsh) / 1000000)) MB
    report "  our own memory in converting it" "$(megabytes "$fabricbench" squash fabricbench-test-rebuilt -o out/image.sqsh)" MB '< 100'
    docker save fabricbench-test-rebuilt >saved.tar
    report "  the same from an archive, with no engine" "$(DOCKER_HOST=unix://$work/none megabytes "$fabricbench" squash saved.tar -o out/image.sqsh)" MB '< 100'
    rm saved.tar wheels.sqsh
}

bench_parse() {
    local format bytes
    rm -rf logs
    mkdir logs
    awk -v mode=many -f "$project/benches/nccl-logs.awk"
    for format in '--summary' '--format csv'; do
        # shellcheck disable=SC2086
        report "parse $format, 1,000 nccl-tests logs ($(($(cat logs/* | wc -c) / 1000)) kB)" \
            "$(milliseconds 21 "$fabricbench" parse logs $format)" ms '< 100'
    done
    report "parse, with all 1,000 tables drawn" "$(milliseconds 5 "$fabricbench" parse logs)" ms
    awk -v mode=debug -f "$project/benches/nccl-logs.awk" >debug.log
    bytes=$(wc -c <debug.log)
    "$fabricbench" parse debug.log --summary | grep -q ' ok '
    report "parse a $((bytes / 1000000)) MB debug log" "$(ratio $((bytes / 1000)) "$(milliseconds 3 "$fabricbench" parse debug.log)")" MB/s '>= 300'
    report "  memory" "$(megabytes "$fabricbench" parse debug.log)" MB '< 50'
    rm debug.log
}

bench_assess() {
    local format assess=("$fabricbench" assess logs --instance p5.48xlarge)
    rm -rf logs
    mkdir logs
    awk -v mode=many -f "$project/benches/nccl-logs.awk"
    "${assess[@]}" >answer
    grep -q -x 'Assessment on p5.48xlarge: 1000 healthy' answer
    for format in table json; do
        report "assess --format $format, 1,000 nccl-tests logs" "$(milliseconds 21 "${assess[@]}" --format "$format")" ms '< 300'
    done
}

bench_long() {
    local format
    awk -v mode=long -v rows=990000 -f "$project/benches/nccl-logs.awk" >long.log
    for format in csv json table markdown; do
        report "parse --format $format, one log of 990,000 rows" \
            "$(milliseconds 1 "$fabricbench" parse long.log --format "$format")" ms
        report "  memory" "$(megabytes "$fabricbench" parse long.log --format "$format")" MB '< 600'
    done
    rm long.log
}

# Each limit is about one size, and then about all sizes up to it.
bench_limits() {
    local start
    awk -v mode=long -v rows=30000 -f "$project/benches/nccl-logs.awk" >all_reduce.log
    for start in '' 4K..; do
        { echo test,size,minimum; seq -f "all_reduce,$start%gK,0.1" 4 4 120000; } >limits.csv
        report "compare 30,000 limits with 30,000 sizes${start:+, as ranges}" \
            "$(milliseconds 5 "$fabricbench" compare limits.csv all_reduce.log)" ms '< 1000'
    done
}

# write_nights SWEEP COUNT: so many finished runs in runs/.
write_nights() {
    local night
    rm -rf runs
    for night in $(seq "$2"); do
        "$fabricbench" plan "$1" -o "runs/$night" --format csv 2>/dev/null |
            awk -F , -v night="$night" 'NR == 1 { while ($++column != "step"); next } { print night, "runs/" night "/steps/" $column }'
        mkdir -p "runs/$night/jobs"
        printf 'host gpu-%d kernel 6.8.0\n' 0 1 | tee "runs/$night/jobs/job.before" >"runs/$night/jobs/job.after"
    done >steps
    cut -d ' ' -f 2 steps | xargs mkdir -p
    awk -v mode=steps -f "$project/benches/nccl-logs.awk" <steps
}

# 365 run folders of 100 steps each: $1 tests, with as many repeats as that takes.
write_year() {
    cat >nightly.yaml <<SWEEP
cluster: { instance: p5.48xlarge }
repeats: $((100 / $1))
benchmarks:
  - { run: nccl/all_reduce, nodes: 2, env: { NCCL_NSOCKS_PERTHREAD: [$(seq -s , "$1")] } }
SWEEP
    write_nights nightly.yaml 365
}

# The loss of night 300 still fails the last one.
report_year() { "$fabricbench" report runs -o out || (($? == 1)); }

bench_year() {
    local tests
    for tests in 20 100; do
        write_year "$tests"
        report "report a year of nights with 100 steps each, tests: $tests" "$(milliseconds 3 report_year)" ms '< 10000'
        grep -q -F 'Change point at runs/300' out
        report "  memory" "$(megabytes "$fabricbench" report runs -o out)" MB '< 300'
    done
    rm -rf runs
}

compare_many() { "$fabricbench" compare old new >out || (($? == 1)); }

# 1,000 logs: as 100 tests with five repeats, and as one test with 500. Then 20,000 logs.
bench_compare() {
    local tests
    for tests in 100 1; do
        rm -rf old new
        mkdir old new
        awk -v mode=sides -v tests="$tests" -f "$project/benches/nccl-logs.awk"
        report "compare and write the page, 1,000 logs, tests: $tests" \
            "$(milliseconds 11 "$fabricbench" compare old new --html out)" ms '< 1000'
        [[ $(grep -c -F "<summary>$tests unchanged" out) == 1 ]]
        ((tests == 100)) || continue
        report "  the page" $(($(wc -c <out) / 1000)) kB
    done
    rm -rf old new
    mkdir old new
    awk -v mode=sides -v tests=2000 -v logs=20000 -v loss=1.1 -f "$project/benches/nccl-logs.awk"
    report "compare 2,000 tests with five repeats, of which 400 regress" "$(milliseconds 5 compare_many)" ms '< 3000'
    grep -q '^400 regressions' out
}

# A sweep of 10 tests, 2 images, 2 node counts, 5 repeats and $1 values of a variable.
write_sweep() {
    cat >sweep.yaml <<SWEEP
cluster: { instance: p5.48xlarge }
images: [efa-2025-08, efa-2026-05]
repeats: 5
benchmarks:
  - { run: nccl/*, nodes: [2, 4], env: { NCCL_NSOCKS_PERTHREAD: [$(seq -s , "$1")] } }
SWEEP
}

bench_plan() {
    write_sweep 5
    report "plan 1,000 steps" "$(milliseconds 11 "$fabricbench" plan sweep.yaml -o out)" ms '< 100'
    report "  selecting 100 of them" "$(milliseconds 11 "$fabricbench" plan sweep.yaml -o out --only 'all_reduce,broadcast nodes=4')" ms '< 100'
    report "  a command line for each test" "$(milliseconds 11 "$fabricbench" shell sweep.yaml --print)" ms '< 100'
    write_nights sweep.yaml 10
    "$fabricbench" plan sweep.yaml -o out >answer 2>&1
    grep -q -F 'by earlier runs' answer
    report "  with its likely cost from earlier runs" "$(milliseconds 11 "$fabricbench" plan sweep.yaml -o out)" ms '< 100'
    report "  selecting in the status of such a run" "$(milliseconds 11 "$fabricbench" status runs/10 --only 'all_reduce nodes=2')" ms '< 100'
    rm -rf runs
    write_sweep 500
    report "plan 100,000 steps" "$(milliseconds 3 "$fabricbench" plan sweep.yaml -o out)" ms '< 5000'
    report "  memory" "$(megabytes "$fabricbench" plan sweep.yaml -o out)" MB '< 300'
}

by_hand() {
    mkdir out
    # shellcheck disable=SC2016
    sbatch --nodes=2 --exclusive --output=out/job.log --wrap 'for step in $(seq 200); do
        srun --mpi=pmix --cpu-bind=none --nodes=2 --ntasks-per-node=1 true >out/$step.log 2>&1
    done; touch out/done'
    # Not `sbatch --wait`, which looks only every few seconds and would flatter us.
    until [[ -e out/done ]]; do sleep 0.05; done
}

bench_slurm() {
    local ours theirs
    "$slurm_up" up "$work/slurm" 2 >/dev/null
    # shellcheck disable=SC1091
    source slurm/env
    echo 'benchmarks: [{ run: custom, command: "true", nodes: 2, repeats: 200, timeout: 1m }]' >sweep.yaml
    theirs=$(milliseconds 3 by_hand)
    ours=$(milliseconds 3 "$fabricbench" run sweep.yaml -o out)
    report "run 200 steps on Slurm" "$ours" ms
    report "  against a hand-written srun loop" "$(ratio "$ours" "$theirs")" times '<= 1.2'
}

(($# > 0)) || set -- render parse assess long compare limits year plan slurm squash rebuild
for name; do "bench_$name"; done
exit $missed
