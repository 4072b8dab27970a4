//! Tests that need only Rust: the binaries as users run them, and properties of the log reader.

mod applications;
mod assess;
mod assessed_runs;
mod causes;
#[path = "../support/collective.rs"]
mod collective;
mod compare;
mod demo;
mod doctor;
mod each_node;
mod expert_logs;
mod expert_plans;
mod failures;
mod gin_logs;
mod gin_plans;
mod history;
mod imports;
mod interleaving;
mod limited_runs;
mod limits;
mod local_runs;
mod log_formats;
mod log_properties;
#[path = "../support/made_up.rs"]
mod made_up;
mod manual;
mod more_repeats;
mod names;
mod neighbours;
mod own_files;
#[path = "../support/pages.rs"]
mod pages;
mod parse;
mod passes;
mod plan;
mod profiles;
mod rank_counts;
mod released;
mod report;
mod reproducers;
mod rules;
mod run_faults;
mod saved_files;
mod scaling;
mod secrets;
mod selection;
mod side_files;
mod slow_launches;
mod solvers;
mod sources;
mod stages;
#[path = "../support/mod.rs"]
mod support;
mod transcripts;
mod variables;
mod what_ran;
mod widths;
mod wire;
mod workload;
mod yaml_files;
