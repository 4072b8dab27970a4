//! Dispatch and combine on one core of each rank, over MPI.

use half::bf16;

use super::backend::{Backend, Batch, Outputs};
use super::routing::{Choice, Route, factor};
use super::token::{FP8_MAX, MIN_MAGNITUDE, from_fp8, key_of, to_fp8, value};
use crate::error::Result;
use crate::host;
use crate::spec::moe::{Fault, SCALE_GROUP, Sizes, TokenType};
use crate::stopwatch::{Stopwatch, WallClock};
use crate::world::{Collective, World};

/// In each buffer of copies, those of one peer follow those of the one before.
pub struct Cpu<'a> {
    world: &'a World,
    sizes: Sizes,
    batch: Option<Batch>,
    tokens: Vec<bf16>,
    outbox: Vec<u8>,
    inbox: Vec<u8>,
    /// The copies from each rank.
    received: Vec<usize>,
    outputs: Vec<u8>,
    returns: Vec<u8>,
    sums: Vec<bf16>,
    wrong: usize,
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> + '_ {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
}

fn bf16_values(bytes: &[u8]) -> impl Iterator<Item = f32> + '_ {
    bytes.as_chunks().0.iter().map(|value| bf16::from_le_bytes(*value).to_f32())
}

fn write_bf16(bytes: &mut [u8], values: impl Iterator<Item = bf16>) {
    bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(to, it)| *to = it.to_le_bytes());
}

/// Fills a message up to its header.
fn encode(sizes: Sizes, token: &[bf16], message: &mut [u8]) {
    if sizes.precision == TokenType::Bf16 {
        return write_bf16(message, token.iter().copied());
    }
    let (codes, scales) = message.split_at_mut(sizes.hidden);
    let groups = token.chunks(SCALE_GROUP).zip(codes.chunks_mut(SCALE_GROUP));
    for ((values, codes), scale) in groups.zip(scales.as_chunks_mut().0) {
        let max = values.iter().fold(MIN_MAGNITUDE, |max, it| it.to_f32().abs().max(max));
        *scale = (max / FP8_MAX).to_le_bytes();
        codes
            .iter_mut()
            .zip(values)
            .for_each(|(to, it)| *to = to_fp8(it.to_f32() * (FP8_MAX / max)));
    }
}

fn decode(sizes: Sizes, message: &[u8]) -> Vec<f32> {
    if sizes.precision == TokenType::Bf16 {
        return bf16_values(&message[..sizes.header_offset()]).collect();
    }
    let (codes, scales) = message.split_at(sizes.hidden);
    let groups = codes.chunks(SCALE_GROUP).zip(words(scales).map(f32::from_bits));
    groups.flat_map(|(codes, scale)| codes.iter().map(move |it| from_fp8(*it) * scale)).collect()
}

/// Calls `each` with every token, and with its copies and their places in a buffer of this rank's.
fn for_each_token(sizes: Sizes, batch: &Batch, mut each: impl FnMut(usize, &[(usize, Route)])) {
    let starts = batch.routing.counts().iter().scan(0, |next, count| {
        *next += count;
        Some(*next - count)
    });
    let mut next = Vec::from_iter(starts);
    for token in 0..sizes.tokens {
        let copies = batch.routing.routes(token).map(|route| {
            next[route.peer] += 1;
            (next[route.peer] - 1, route)
        });
        each(token, &Vec::from_iter(copies));
    }
}

fn times(counts: &[usize], bytes: usize) -> Vec<usize> {
    counts.iter().map(|count| count * bytes).collect()
}

impl<'a> Cpu<'a> {
    pub fn new(world: &'a World, sizes: Sizes) -> Result<Self> {
        host::check_room(world, sizes.rank_bytes())?;
        let copies = |bytes: usize| vec![0; sizes.ranks * sizes.capacity() * bytes];
        Ok(Self {
            world,
            sizes,
            batch: None,
            tokens: Vec::new(),
            outbox: copies(sizes.dispatch_bytes()),
            inbox: copies(sizes.dispatch_bytes()),
            received: vec![0; sizes.ranks],
            outputs: copies(sizes.combine_bytes()),
            returns: copies(sizes.combine_bytes()),
            sums: vec![bf16::ZERO; sizes.tokens * sizes.hidden],
            wrong: 0,
        })
    }

    fn exchange(world: &World, from: &[u8], sent: &[usize], to: &mut [u8], received: &[usize]) {
        let [sent_bytes, received_bytes] = [sent, received].map(|counts| counts.iter().sum());
        world.all_to_all(&from[..sent_bytes], sent, &mut to[..received_bytes], received);
    }
}

impl Backend for Cpu<'_> {
    fn prepare(&mut self, batch: Batch) -> Result {
        let (Sizes { tokens, hidden, .. }, key) =
            (self.sizes, key_of(batch.key, self.world.rank()));
        let token =
            |token| (0..hidden).map(move |at| bf16::from_f32(value(key_of(key, token), at)));
        self.tokens = (0..tokens).flat_map(token).collect();
        self.batch = Some(batch);
        Ok(())
    }

    fn align(&mut self) -> Result {
        self.world.barrier();
        Ok(())
    }

    fn dispatch(&mut self, fault: Option<Fault>) -> Result {
        let (sizes, batch) = (self.sizes, self.batch.as_ref().expect("it is prepared"));
        let (bytes, mut payload) = (sizes.dispatch_bytes(), vec![0; sizes.header_offset()]);
        for_each_token(sizes, batch, |token, copies| {
            encode(sizes, &self.tokens[token * sizes.hidden..][..sizes.hidden], &mut payload);
            for (place, route) in copies {
                let message = &mut self.outbox[place * bytes..][..bytes];
                let (values, header) = message.split_at_mut(payload.len());
                values.copy_from_slice(&payload);
                let fields =
                    [token as u32].into_iter().chain(route.header_choices.iter().map(|it| it.0));
                header
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(fields)
                    .for_each(|(to, it)| *to = it.to_le_bytes());
            }
            match fault.filter(|_| token == 0) {
                Some(Fault::Drop) => self.outbox[copies[0].0 * bytes..][..bytes].fill(0),
                Some(Fault::Corrupt) => self.outbox[copies[0].0 * bytes] ^= 1,
                _ => {}
            }
        });
        let sent = batch.routing.counts();
        self.world.run(Collective::AllToAll, sent, &mut self.received);
        let [sent, received] = [sent, &self.received].map(|counts| times(counts, bytes));
        Self::exchange(self.world, &self.outbox, &sent, &mut self.inbox, &received);
        Ok(())
    }

    fn run_experts(&mut self, handling: Outputs) -> Result {
        let (sizes, batch) = (self.sizes, self.batch.as_ref().expect("it is prepared"));
        let counts = self.received.iter().enumerate();
        let sources = counts.flat_map(|(source, count)| std::iter::repeat_n(source, *count));
        let messages = self.inbox.chunks_mut(sizes.dispatch_bytes());
        let outputs = self.outputs.chunks_mut(sizes.combine_bytes());
        for ((source, message), output) in sources.zip(messages).zip(outputs) {
            let header = Vec::from_iter(words(&message[sizes.header_offset()..]));
            let choices = header[1..=sizes.header_choices()].iter().copied().map(Choice);
            let factor = factor(sizes, self.world.rank(), choices);
            let key = key_of(key_of(batch.key, source), header[0] as usize);
            let values = decode(sizes, message);
            let is_right = values.iter().enumerate().all(|(at, it)| *it == value(key, at));
            let results = values.iter().map(|value| bf16::from_f32(value * factor));
            if handling == Outputs::Write {
                write_bf16(output, results.clone());
            }
            let is_same = bf16_values(output).eq(results.map(bf16::to_f32));
            self.wrong += usize::from(!is_right || !is_same || factor == 0.0);
            message.fill(0);
        }
        Ok(())
    }

    fn combine(&mut self, is_corrupted: bool) -> Result {
        let (sizes, batch) = (self.sizes, self.batch.as_ref().expect("it is prepared"));
        let bytes = sizes.combine_bytes();
        let [sent, received] = [&self.received, batch.routing.counts()].map(|it| times(it, bytes));
        Self::exchange(self.world, &self.outputs, &sent, &mut self.returns, &received);
        let mut sum = vec![0.0; sizes.hidden];
        for_each_token(sizes, batch, |token, copies| {
            if token == 0 && is_corrupted {
                self.returns[copies[0].0 * bytes] ^= 1;
            }
            sum.fill(0.0);
            for (place, route) in copies {
                let values = bf16_values(&self.returns[place * bytes..][..bytes]);
                sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += route.weight * value);
            }
            let to = &mut self.sums[token * sizes.hidden..];
            to.iter_mut().zip(&sum).for_each(|(to, sum)| *to = bf16::from_f32(*sum));
        });
        Ok(())
    }

    fn check_combined(&mut self) -> Result {
        let (sizes, batch) = (self.sizes, self.batch.as_ref().expect("it is prepared"));
        let bytes = sizes.combine_bytes();
        for_each_token(sizes, batch, |token, copies| {
            let own = &self.tokens[token * sizes.hidden..][..sizes.hidden];
            let mut sum = vec![0.0; sizes.hidden];
            for (place, route) in copies {
                let factor = factor(sizes, route.peer, route.header_choices.iter().copied());
                let expected = own.iter().map(|it| bf16::from_f32(it.to_f32() * factor).to_f32());
                let returned = &mut self.returns[place * bytes..][..bytes];
                self.wrong += usize::from(!bf16_values(returned).eq(expected.clone()));
                returned.fill(0);
                sum.iter_mut().zip(expected).for_each(|(sum, value)| *sum += route.weight * value);
            }
            let found = &mut self.sums[token * sizes.hidden..][..sizes.hidden];
            self.wrong +=
                usize::from(!found.iter().copied().eq(sum.into_iter().map(bf16::from_f32)));
            found.fill(bf16::ZERO);
        });
        Ok(())
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        Box::<WallClock>::default()
    }

    fn wrong_tokens(&self) -> Result<f64> {
        Ok(self.wrong as f64)
    }
}
