//! The facts that the other modules share, as types: plans, runs, labels, metrics and findings.
//! Nothing here does I/O.

mod benchmark_name;
mod cluster;
mod expectations;
mod finding;
mod gin;
mod image;
mod image_pair;
mod instance;
mod labels;
mod launch;
mod layout;
mod limit;
mod metric;
mod node_hours;
mod nodes;
mod plan;
mod provenance;
mod queue;
mod run;
mod run_labels;
mod secrets;
mod size;
mod slurm_options;
mod source_changes;
mod threshold;
mod traffic;
mod trouble;
mod value;
mod variants;

pub use self::benchmark_name::{ascii_benchmark, is_same_benchmark};
pub use self::cluster::{ASSUMED_GPUS, Bootstrap, Capabilities, Cluster, Container};
pub use self::expectations::{Expectations, Gpu, Reference};
pub use self::finding::{Finding, FindingKind, Observation, Status};
pub use self::gin::{GinBackend, GinRequest, GinUse};
pub use self::image::{Contents, Image, ImageLocation, PinChange, Software};
pub use self::image_pair::{ImagePair, Obstacle};
pub use self::instance::{Arch, Instance};
pub use self::labels::{Label, LabelRole, Labels};
pub use self::launch::Launch;
pub use self::layout::{Layout, Placement};
pub use self::limit::{Bound, Limit};
pub use self::metric::{Metric, MetricPattern, MetricRole, Quantity, Unit};
pub use self::node_hours::NodeHours;
pub use self::nodes::{NODE_LABEL, NodeNeeds, PAIR_LABEL, split_node};
pub use self::plan::{
    Configuration, Cost, Extension, FAILURES_ALIKE, FIRST_CHECK, Job, KILL_GRACE, LaunchLimits,
    LikelyCost, Plan, SkipReason, Step, Stop,
};
pub use self::provenance::{ImageRun, Provenance};
pub use self::queue::{JobState, QueuedJob};
pub use self::run::{
    Facts, Method, Process, ReleaseDefault, Row, Run, Series, SomeRanks, StepInfo, WideNvlink,
};
pub use self::run_labels::RunLabels;
pub use self::secrets::Secrets;
pub use self::size::{Bytes, SizeRange};
pub use self::slurm_options::{SlurmKey, SlurmOptions};
pub use self::source_changes::{GitSource, NamedDigest, SourceChanges};
pub use self::threshold::{Threshold, parse_threshold};
pub use self::traffic::{DeviceCounters, EfaBytes, Group, Traffic};
pub use self::trouble::{Trouble, TroubleCause};
pub use self::value::Value;
pub use self::variants::{COMMAND_LABEL, drop_single_values, single_values};
