# Writes nccl-tests logs with made-up figures. mode=many: 1,000 files of 5 kB under logs/.
# mode=sides: as many, or `logs`, under old/ and new/, of `tests` different tests; every fifth is `loss` times as slow in new/.
# mode=steps: a log and a record in each step's folder on standard input, after its night's number; 20% slower from night 300.
# mode=long: one log with `rows` sizes on standard output.
# mode=debug: one log of 1 GB on standard output, with mpirun's tags and NCCL's INFO lines.

function put(text) {
    if (mode == "debug") print "[1,0]<stdout>:" text
    else if (mode == "long") print text
    else print text >file
}

function place(size,    time) {
    time = (30 + size / 250000) * (1 + rand() / 50) * slowdown
    return sprintf("  %7.1f  %6.2f  %6.2f  %6d", time, size / time / 1000, size / time / 1000 * 1.875, 0)
}

function debug_lines(count,    line, rank) {
    for (line = 0; line < count; line++) {
        rank = line % 16
        printf "[1,%d]<stdout>:gpu-%d:%d:%d [%d] NCCL INFO ", rank, rank / 8, 4100 + rank, 4200 + rank, rank % 8
        if (line % 3 == 0) printf "Channel %02d/0 : %d[%d] -> %d[%d] [send] via NET/Libfabric/%d/GDRDMA\n", line % 32, rank, rank % 8, (rank + 8) % 16, rank % 8, rank % 8
        else if (line % 3 == 1) printf "AllReduce: opCount %x sendbuff 0x7f3a40000000 recvbuff 0x7f3840000000 count %d datatype 7 op 0 root 0\n", line, line
        else printf "NET/OFI NIC group %d device #%d 0000:4f:00.0\n", rank % 8, line % 4
    }
}

function write_log(debug_lines_per_row,    rank, size) {
    put("# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 2(factor) warmup iters: 5 iters: " iterations " agg iters: 1 validation: 1 graph: 0")
    put("# Using devices")
    for (rank = 0; rank < 16; rank++)
        put(sprintf("#  Rank %2d Group  0 Pid   %d on gpu-%d device  %d [0x53] NVIDIA H100 80GB HBM3", rank, 4100 + rank, rank / 8, rank % 8))
    put("#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong")
    put("#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  (GB/s)  (GB/s)")
    for (size = first; size <= last; size = mode == "long" ? size + first : size * 2) {
        debug_lines(debug_lines_per_row)
        put(sprintf("%12.0f  %12.0f     float     sum      -1", size, size / 4) place(size) place(size))
    }
    put("# Out of bounds values : 0 OK")
    put("# Avg bus bandwidth    : 120.5")
}

function write_steps() {
    while ((getline) > 0) {
        slowdown = $1 < 300 ? 1 : 1.2
        file = $2 "/1.log"
        write_log(0)
        close(file)
        file = $2 "/1.json"
        put("{\"format\": 1, \"outcome\": \"exited\", \"exit_code\": 0, \"started\": " $1 ", \"ended\": " $1 ", \"allocation\": \"job\"}")
        close(file)
    }
}

BEGIN {
    iterations = 20
    slowdown = 1
    if (!logs) logs = 1000
    first = mode == "long" ? 4096 : 8
    last = mode == "long" ? rows * first : 8589934592
    if (mode == "debug") write_log(270000)
    else if (mode == "long") write_log(0)
    else if (mode == "steps") write_steps()
    else for (number = 0; number < logs; number++) {
        file = (mode == "many" ? "logs/" : number < logs / 2 ? "old/" : "new/") number ".log"
        if (mode == "sides") iterations = 20 + number % tests
        if (loss) slowdown = number >= logs / 2 && number % 5 == 0 ? loss : 1
        write_log(0)
        close(file)
    }
}
