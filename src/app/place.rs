//! Whether a run's jobs go into the user's own allocation, or into the queue.

use crate::backend::{Allocation, backend_of};
use crate::model::{Job, Plan};
use crate::store::RunFolder;
use crate::util::{Error, Result};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Place {
    /// In the allocation if there is one, and it has what the jobs need.
    #[default]
    Best,
    Allocation,
    Queue,
}

#[derive(Default)]
pub struct Chosen {
    pub allocation: Option<Box<dyn Allocation>>,
    /// Outside any allocation there is no choice, and so nothing to say.
    pub note: Option<String>,
    pub warning: Option<String>,
}

pub fn choose(folder: &RunFolder, jobs: &[Job], place: Place, detach: bool) -> Result<Chosen> {
    if !folder.is_writable() {
        return Ok(Chosen::default());
    }
    for_plan(&folder.plan, jobs, place, detach)
}

pub fn for_plan(plan: &Plan, jobs: &[Job], place: Place, detach: bool) -> Result<Chosen> {
    let cluster = &plan.cluster;
    let Some(allocation) = backend_of(cluster)?.allocation(cluster) else {
        if place == Place::Allocation {
            return Err(Error::new(
                "--in-allocation: this shell is in no running allocation of yours",
            )
            .hint("start it within `salloc` or a batch job, or leave the flag out"));
        }
        return Ok(Chosen::default());
    };
    let (name, lack) = (allocation.name(), allocation.obstacle(cluster, &Vec::from_iter(jobs)));
    let reason = match place {
        Place::Queue => Some("--submit asks for that".to_owned()),
        Place::Allocation => match lack {
            Some(lack) => {
                return Err(Error::new(format!("{name} won't do: {lack}"))
                    .hint("select fewer tests with --only, or leave out --in-allocation"));
            }
            None => None,
        },
        Place::Best if detach => Some("--detach leaves nothing running in this shell".to_owned()),
        Place::Best => lack.or_else(|| allocation.other_work()),
    };
    if let Some(reason) = reason {
        let note = format!(
            "submitting to the queue, and not running in {name}, as {reason}; the jobs can't have its nodes until it ends"
        );
        return Ok(Chosen { note: Some(note), ..Chosen::default() });
    }
    let shared = (allocation.is_shared() && cluster.exclusive).then(|| {
        "other jobs can share its nodes; `salloc --exclusive` takes them whole".to_owned()
    });
    let warning = allocation.other_work().or(shared);
    let choice = if place == Place::Best { "; --submit uses the queue instead" } else { "" };
    Ok(Chosen {
        allocation: Some(allocation),
        note: Some(format!("running in {name}{choice}")),
        warning: warning.map(|why| format!("the figures may be disturbed, as {why}")),
    })
}
