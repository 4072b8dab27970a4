//! `solves.cu` as one safe function, with the factors that it keeps from one sweep to the next.

use std::ffi::CStr;

use super::program::{Sizes, WARP};
use crate::error::Result;
use crate::gpu::Argument::{Double, Doubles, Index, Pointer};
use crate::gpu::{Buffer, Gpu, Kernel, Module, Span, invalid_call};
use crate::rayleigh_benard::layer::{CARRIED, FIELDS};
use crate::rayleigh_benard::operators::{self, Systems};

pub struct Solves {
    sizes: Sizes,
    heat: System,
    flow: System,
    /// The implicit steps that the factors are for.
    factored: Vec<f64>,
    pressures: Buffer,
    add_buoyancy: Kernel,
    update: Kernel,
}

struct System {
    entries: Buffer,
    factors: Buffer,
    factor: Kernel,
    solve: Kernel,
}

impl System {
    fn new<const B: usize>(
        gpu: &Gpu,
        module: &Module,
        sizes: &Sizes,
        systems: Systems<B>,
        [factor, solve]: [&CStr; 2],
    ) -> Result<Self> {
        let entries = systems.iter().flatten().flatten().flatten().flatten().flatten().flatten();
        // `ENTRIES` real numbers for each m of each parity. All unknowns but the pressure have walls.
        let fields = B * B.min(2) + B * B;
        Ok(Self {
            entries: gpu.upload(&Vec::from_iter(entries.copied()))?,
            factors: gpu.allocate(sizes.bytes(sizes.own_nodes * fields))?,
            factor: module.tiled_kernel(factor, WARP, 0)?,
            solve: module.tiled_kernel(solve, WARP, 0)?,
        })
    }
}

impl Solves {
    pub fn new(gpu: &Gpu, module: &Module, sizes: &Sizes) -> Result<Self> {
        let (heat, flow) = (operators::heat(&sizes.layer), operators::flow(&sizes.layer));
        Ok(Self {
            sizes: sizes.clone(),
            heat: System::new(gpu, module, sizes, heat, [c"factor_heat", c"solve_heat"])?,
            flow: System::new(gpu, module, sizes, flow, [c"factor_flow", c"solve_flow"])?,
            factored: Vec::new(),
            pressures: gpu.allocate(sizes.bytes(sizes.own_nodes))?,
            add_buoyancy: module.kernel(c"add_buoyancy")?,
            update: module.kernel(c"update")?,
        })
    }

    /// `states` ends with the step's start, and `sums` and `steps` are those of this rank's nodes.
    pub fn run(&mut self, states: Span, sums: Span, steps: &[f64], is_first: bool) -> Result {
        let (sizes, nodes) = (&self.sizes, self.sizes.own_nodes);
        if steps.len() != nodes {
            return Err(invalid_call(format!("{} steps for {nodes} nodes", steps.len())));
        }
        let states = sizes.fields(states, (nodes + 1) * FIELDS)?;
        let changes = sizes.fields(sums, nodes * CARRIED)?;
        states.check_disjoint(changes)?;
        let [states, changes, pressures, heat, flow] = [
            states,
            changes,
            self.pressures.span(),
            self.heat.factors.span(),
            self.flow.factors.span(),
        ]
        .map(Pointer);
        let (systems, reals) = (nodes * 2 * sizes.layer.modes.len(), nodes * sizes.reals());
        let (k, is_first) = (Double(sizes.layer.wave_number(1)), Index(is_first.into()));
        // SAFETY: the spans and the steps were checked above, and `new` made the buffers for the
        // sizes that the kernels were compiled for.
        unsafe {
            if self.factored != steps {
                for System { entries, factors, factor, .. } in [&self.heat, &self.flow] {
                    let (entries, factors) = (Pointer(entries.span()), Pointer(factors.span()));
                    factor.launch_over(systems, &[entries, factors, k, Doubles(steps)])?;
                }
                self.factored = steps.to_vec();
            }
            self.heat.solve.launch_over(2 * systems, &[heat, changes])?;
            self.add_buoyancy.launch_over(reals, &[changes, Doubles(steps)])?;
            self.flow.solve.launch_over(2 * systems, &[flow, changes, pressures])?;
            self.update.launch_over(reals, &[states, changes, pressures, is_first, Doubles(steps)])
        }
    }
}
