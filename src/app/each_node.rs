//! Finding the nodes on which a sweep's `placement: each-node` runs.

use crate::backend::{NodeRequest, Topology, backend_of};
use crate::report::describe_left_out;
use crate::sweep::Sweep;
use crate::util::{Error, Result, WithContext};

/// A sweep without that placement asks the back end nothing.
pub fn find_nodes(sweep: &mut Sweep) -> Result<()> {
    let Some(needs) = sweep.needs_of_each_node()? else { return Ok(()) };
    let request = NodeRequest { named: None, takes_busy: true, needs };
    let Topology { nodes, left_out, is_named } = backend_of(&sweep.cluster)?
        .topology(&sweep.cluster, &request)
        .context("can't list the nodes for each-node")?;
    sweep.nodes = nodes.into_iter().map(|(name, _)| name).collect();
    if is_named {
        // Their steps stay open, so the run can't pass without them, and takes them up once they are back.
        for (node, state) in left_out {
            sweep.warnings.push(format!(
                "`nodelist` names {node}, whose state is {state}; the run can't finish without that node"
            ));
            sweep.nodes.push(node);
        }
    } else {
        sweep.warnings.extend(describe_left_out(&left_out));
        if sweep.nodes.is_empty() {
            let reasons = describe_left_out(&left_out);
            return Err(Error::new("each-node has no node to run on").excerpt(reasons).hint(
                "check `partition`, `constraint` and `exclude` under `cluster`; a node that is powered down is taken only if `nodelist` names it",
            ));
        }
        sweep.left_out = left_out;
    }
    // In the same order whatever their states, so that a run can be resumed.
    sweep.nodes.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    Ok(())
}
