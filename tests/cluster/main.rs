//! Tests against the real parts: Docker, Slurm, Open MPI, apptainer, squashfs-tools and Chromium.
//! `make test-cluster` installs them. A missing part fails a test; nothing is skipped.

mod allocation;
mod applications;
mod bisect;
mod browser;
mod budget;
mod chain;
mod closer_look;
#[path = "../support/collective.rs"]
mod collective;
mod dashboard;
mod engines;
mod experts;
mod faults;
mod guides;
mod images;
#[path = "../support/made_up.rs"]
mod made_up;
mod manual;
mod mirror;
mod nodes;
mod older_profiles;
mod page;
#[path = "../support/pages.rs"]
mod pages;
mod parts;
mod registry;
mod rehearsal;
mod scaling;
mod servers;
mod slurm;
mod sources;
mod squash;
mod stand_ins;
#[path = "../support/mod.rs"]
mod support;
mod trouble;
mod upgrade;
mod wire;
