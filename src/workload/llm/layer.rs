//! What one rank does in an iteration: each layer's products and collectives, then the gradient sync.

use crate::spec::llm::{Arguments, Mode};
use crate::world::Collective;

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// Consecutive ranks, which share a layer.
    Tensor,
    /// Ranks with the same place in their tensor groups.
    Data,
}

pub enum Work {
    /// Rows, inner length and columns.
    Product([usize; 3]),
    Collective(Transfer),
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub collective: Collective,
    pub group: Group,
    pub ranks: usize,
    /// Of the larger of its two buffers, as nccl-tests counts a size.
    pub elements: usize,
}

pub struct Operation {
    /// Operations of one name are alike, and are reported together.
    pub name: &'static str,
    pub work: Work,
}

pub struct Schedule {
    pub operations: Vec<Operation>,
    /// An iteration, as places in `operations`.
    pub order: Vec<usize>,
}

impl Transfer {
    /// The equal blocks that it sends, and those that it receives.
    pub fn blocks(self) -> [usize; 2] {
        match self.collective {
            Collective::AllReduce => [1, 1],
            Collective::AllGather => [1, self.ranks],
            Collective::ReduceScatter => [self.ranks, 1],
            Collective::AllToAll => [self.ranks; 2],
        }
    }

    pub fn block(self) -> usize {
        self.elements / self.blocks()[0].max(self.blocks()[1])
    }

    /// Bus bandwidth over algorithm bandwidth, as in nccl-tests.
    pub fn bus_factor(self) -> f64 {
        let passes = if self.collective == Collective::AllReduce { 2.0 } else { 1.0 };
        passes * (self.ranks - 1) as f64 / self.ranks as f64
    }
}

impl Schedule {
    /// The shapes are those of Argonne's AICommsBench, with a batch of one.
    pub fn new(arguments: &Arguments, tp: usize, dp: usize) -> Self {
        let [s, h, layers] =
            [arguments.sequence, arguments.hidden, arguments.layers].map(|n| n as usize);
        let product = |name, sides| Operation { name, work: Work::Product(sides) };
        let transfer = |name, collective, group, ranks, elements| Operation {
            name,
            work: Work::Collective(Transfer { collective, group, ranks, elements }),
        };
        let within =
            |name, collective, elements| transfer(name, collective, Group::Tensor, tp, elements);
        let is_ulysses = arguments.mode == Mode::Ulysses;
        // Ulysses splits the sequence, and the others split the weights.
        let (rows, split) = if is_ulysses { (s / tp, h) } else { (s, h / tp) };
        let mut operations = vec![
            product("attention_in", [rows, h, split]),
            product("attention_out", [rows, split, h]),
            product("mlp_in", [rows, h, 4 * split]),
            product("mlp_out", [rows, 4 * split, h]),
        ];
        let layer: &[usize] = match arguments.mode {
            Mode::Tp => {
                operations.push(within("tp_all_reduce", Collective::AllReduce, s * h));
                &[0, 1, 4, 2, 3, 4]
            }
            Mode::Sp => {
                operations.push(within("sp_all_gather", Collective::AllGather, s * h));
                operations.push(within("sp_reduce_scatter", Collective::ReduceScatter, s * h));
                &[4, 0, 1, 5, 4, 2, 3, 5]
            }
            Mode::Ulysses => {
                operations.push(within("ulysses_all_to_all", Collective::AllToAll, rows * h));
                &[0, 4, 4, 1, 2, 3]
            }
        };
        let mut order = layer.repeat(layers);
        let parameters = 10 * h * split * layers;
        let bucket = arguments.bucket.min(parameters);
        order.extend(std::iter::repeat_n(operations.len(), parameters.div_ceil(bucket)));
        operations.push(transfer("dp_all_reduce", Collective::AllReduce, Group::Data, dp, bucket));
        // A group of one has nothing to send.
        order.retain(|at| match operations[*at].work {
            Work::Product(_) => !arguments.communication_only,
            Work::Collective(transfer) => transfer.ranks > 1,
        });
        Self { operations, order }
    }

    /// Each operation that runs, with its place.
    pub fn in_use(&self) -> impl Iterator<Item = (usize, &Operation)> {
        self.operations.iter().enumerate().filter(|(at, _)| self.order.contains(at))
    }

    pub fn transfers(&self) -> impl Iterator<Item = (usize, Transfer)> {
        self.in_use().filter_map(|(at, operation)| match operation.work {
            Work::Collective(transfer) => Some((at, transfer)),
            Work::Product(_) => None,
        })
    }

    /// The most elements that a product's input, weights and output have.
    pub fn matrices(&self) -> [usize; 3] {
        self.in_use().fold([0; 3], |max, (_, operation)| match operation.work {
            Work::Product([rows, inner, columns]) => {
                [max[0].max(rows * inner), max[1].max(inner * columns), max[2].max(rows * columns)]
            }
            Work::Collective(_) => max,
        })
    }

    /// The elements of all buffers: the matrices, and what each collective sends and receives.
    pub fn elements(&self) -> usize {
        let buffers = self
            .transfers()
            .map(|(_, transfer)| transfer.block() * (transfer.blocks()[0] + transfer.blocks()[1]));
        buffers.chain(self.matrices()).sum()
    }
}
