//! The layers on one CPU thread for each rank, with MPI. Products are in float32 whatever the type.

use std::collections::HashMap;

use half::bf16;

use super::backend::{Backend, Groups};
use super::layer::{Schedule, Transfer};
use super::pattern::{self, Patterns};
use crate::error::Result;
use crate::host;
use crate::noise::Noise;
use crate::spec::llm::ElementType;
use crate::stopwatch::{Stopwatch, WallClock};
use crate::world::World;

pub struct Cpu<'a> {
    groups: &'a Groups,
    /// Input, weights and output.
    matrices: [Vec<f32>; 3],
    channels: HashMap<usize, Channel>,
    wrong: usize,
}

struct Channel {
    transfer: Transfer,
    expected: Vec<f32>,
    buffers: Buffers,
}

/// What is sent, and what is received.
enum Buffers {
    Float32(Vec<f32>, Vec<f32>),
    Bfloat16(Vec<u16>, Vec<u16>),
}

impl<'a> Cpu<'a> {
    pub fn new(
        world: &World,
        groups: &'a Groups,
        schedule: &Schedule,
        number: ElementType,
    ) -> Result<Self> {
        host::check_room(world, schedule.elements() * size_of::<f32>())?;
        if schedule.transfers().any(|(_, transfer)| transfer.elements > World::MAX_EXCHANGE) {
            return world.agree(Err(
                "a message has more elements than MPI can count; use a smaller size".to_owned(),
            ));
        }
        let channel = |(at, transfer): (usize, Transfer)| {
            let Patterns { sent, expected } =
                Patterns::new(transfer, groups.of(transfer.group).rank());
            let (sent, length) = (
                pattern::repeated(&sent, transfer.block()),
                transfer.blocks()[1] * transfer.block(),
            );
            let buffers = match number {
                ElementType::Float32 => Buffers::Float32(sent.collect(), vec![0.0; length]),
                ElementType::Bfloat16 => Buffers::Bfloat16(
                    sent.map(|number| bf16::from_f32(number).to_bits()).collect(),
                    vec![0; length],
                ),
            };
            (at, Channel { transfer, expected, buffers })
        };
        let mut noise = Noise(1);
        let matrices =
            schedule.matrices().map(|length| (0..length).map(|_| noise.next() as f32).collect());
        Ok(Self {
            groups,
            matrices,
            channels: schedule.transfers().map(channel).collect(),
            wrong: 0,
        })
    }
}

impl Channel {
    fn take_wrong(&mut self) -> usize {
        let expected = pattern::repeated(&self.expected, self.transfer.block());
        let received: Box<dyn Iterator<Item = f32>> = match &mut self.buffers {
            Buffers::Float32(_, received) => Box::new(received.iter_mut().map(std::mem::take)),
            Buffers::Bfloat16(_, received) => Box::new(
                received.iter_mut().map(|bits| bf16::from_bits(std::mem::take(bits)).to_f32()),
            ),
        };
        received.zip(expected).filter(|(received, expected)| received != expected).count()
    }
}

impl Backend for Cpu<'_> {
    fn multiply(&mut self, [rows, inner, columns]: [usize; 3]) -> Result {
        let [input, weights, output] = &mut self.matrices;
        let (input, weights, output) =
            (&input[..rows * inner], &weights[..inner * columns], &mut output[..rows * columns]);
        let [long, wide] = [inner, columns].map(|side| side as isize);
        // SAFETY: the slices have just been cut to the sizes that these strides reach.
        unsafe {
            matrixmultiply::sgemm(
                rows,
                inner,
                columns,
                1.0,
                input.as_ptr(),
                long,
                1,
                weights.as_ptr(),
                1,
                long,
                0.0,
                output.as_mut_ptr(),
                wide,
                1,
            );
        }
        Ok(())
    }

    fn communicate(&mut self, at: usize) -> Result {
        let Channel { transfer, buffers, .. } =
            self.channels.get_mut(&at).expect("it is scheduled");
        let group = self.groups.of(transfer.group);
        match buffers {
            Buffers::Float32(send, receive) => group.run(transfer.collective, send, receive),
            Buffers::Bfloat16(send, receive) => {
                group.run_on_bfloat16(transfer.collective, send, receive)
            }
        }
        Ok(())
    }

    fn check(&mut self, at: usize) -> Result {
        self.wrong += self.channels.get_mut(&at).expect("it is scheduled").take_wrong();
        Ok(())
    }

    fn wrong_elements(&mut self) -> Result<f64> {
        Ok(self.wrong as f64)
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        Box::<WallClock>::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llm::layer::Group;
    use crate::world::Collective;

    #[test]
    fn a_wrong_element_is_counted_and_so_is_a_result_left_from_before() {
        let transfer = Transfer {
            collective: Collective::AllGather,
            group: Group::Tensor,
            ranks: 2,
            elements: 3000,
        };
        let expected = Patterns::new(transfer, 0).expected;
        let mut received = Vec::from_iter(pattern::repeated(&expected, 1500));
        received[2999] += 1.0;
        let mut channel =
            Channel { transfer, expected, buffers: Buffers::Float32(Vec::new(), received) };
        assert_eq!([channel.take_wrong(), channel.take_wrong()], [1, 3000]);
    }
}
