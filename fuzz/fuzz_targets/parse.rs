//! Any bytes give runs or an error: no panic, no hang, and no value that isn't a measurement.
#![no_main]

use fabricbench::logs::{self, LogHints};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for benchmark in [None, Some("nvshmem/device/pt-to-pt/shmem_put_bw")] {
        for run in logs::read("fuzz", bytes, LogHints { benchmark, ..LogHints::default() })
            .unwrap_or_default()
        {
            assert!(
                run.values().all(|(.., value)| value.number().is_finite() && value.number() >= 0.0)
            );
            assert!(run.series.iter().all(|series| {
                series.rows.iter().all(|row| row.values.len() == series.metrics.len())
            }));
        }
    }
});
