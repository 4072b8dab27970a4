//! The figures that a perftest prints although they measure nothing.

use std::collections::BTreeMap;

use super::transcript::Transcript;
use crate::model::{Bytes, Labels, Run, Unit};

pub fn mark_defects(seen: &Transcript, program: &str, run: &mut Run) {
    let first_size = run
        .series
        .iter()
        .filter_map(|series| Some((series.labels.clone(), series.rows.first()?.size)))
        .collect::<BTreeMap<_, _>>();
    let is_later =
        |labels: &Labels, size| first_size.get(labels).is_some_and(|first| size > *first);
    if seen.has_placeholder_bandwidths {
        run.mark("the test prints 1 in place of a bandwidth", |_, _, metric| {
            metric.unit == Unit::GigabytesPerSecond
        });
    }
    match program {
        "shmem_put_bw" | "shmem_get_bw" => {
            // Each block, warp or thread moves its share of the doubles, rounded down.
            let threads = seen.number("threads per cta").unwrap_or(256);
            let sharers = match seen
                .option("threadgroup_scope")
                .filter(|_| program == "shmem_put_bw" && !seen.is_older_than("3.5"))
            {
                Some("thread") => threads,
                Some("warp") => threads.div_ceil(32),
                _ => 1,
            };
            let min = Bytes(
                seen.number("number of ctas")
                    .unwrap_or(32)
                    .saturating_mul(sharers)
                    .saturating_mul(8),
            );
            run.mark("no data moves below 8 bytes for each CTA", |_, size, _| size < Some(min));
        }
        "shmem_g_bw" if seen.is_older_than("3.5") && seen.option("datatype") == Some("int") => {
            run.mark("with type int, this release moves four times the stated size", |_, _, _| {
                true
            });
        }
        "shmem_g_latency" if run.facts.nodes == Some(1) => {
            run.mark("within a node, this test times cache hits", |_, _, _| true);
        }
        "reducescatter_latency" => {
            run.mark("the test moves one element whatever the size", |labels, size, metric| {
                metric.unit == Unit::GigabytesPerSecond || is_later(labels, size)
            });
        }
        "reduction_latency" if seen.number("step_factor").is_some_and(|step| step != 2) => {
            run.mark("the test doubles the size but labels it by the step", |labels, size, _| {
                is_later(labels, size)
            });
        }
        "fcollect_latency"
            if seen
                .number("min_size")
                .zip(run.facts.ranks)
                .is_some_and(|(first, pes)| first >= 8 * u64::from(pes)) =>
        {
            run.mark("this table starts at the smallest size asked for, but is labelled from one element", |labels, _, _| {
                ["thread", "warp"].iter().any(|scope| *labels == Labels::of([("scope", scope), ("type", "32-bit")]))
            });
        }
        "barrier_latency"
            if seen.number("iterations").is_none()
                || seen.number("iterations") != seen.number("warmup iterations") =>
        {
            run.mark("the test times the warm-up count here", |labels, _, _| {
                *labels == Labels::of([("scope", "block"), ("call", "barrier_all")])
            });
        }
        _ => {}
    }
}
