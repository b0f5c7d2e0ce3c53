//! That the optimal strategy moves the fewest bytes, on seeded random graphs.

use std::fmt::Write;

use itertools::Itertools;
use passlens::unstable::engine::{
    driver::{Config, Run},
    ir::Target,
};

use super::optimal::optimal;
use crate::support::{checked_run, model, random_network, run};

/// An image, by its meaning. A `Transpose` gives the same image in the other layout.
#[derive(Clone)]
struct Image {
    name: String,
    is_first: bool,
    /// Height, width and channels.
    sizes: [usize; 3],
    /// The op that computes it.
    maker: usize,
}

struct Op {
    /// Whether it has the channels first; `None` if it is free.
    is_first: Option<bool>,
    reads: Vec<usize>,
    sizes: [usize; 3],
}

/// A graph, and beside it an account of its costs that shares nothing with the engine's.
struct Network {
    lines: String,
    ops: Vec<Op>,
}

impl Image {
    fn arrange<T: ToString>(&self, batch: T, [height, width, channels]: [T; 3]) -> String {
        let all = if self.is_first { [batch, channels, height, width] } else { [batch, height, width, channels] };
        all.iter().map(T::to_string).join(",")
    }
}

impl Network {
    fn random(seed: u64, adopts_first: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let x = Image { name: "x".into(), is_first: random.bool(), sizes: [4, 6, 3], maker: 0 };
        let lines = format!("x Placeholder shape=<{}>\n", x.arrange(2, x.sizes).replace(',', "x"));
        let mut network =
            Self { lines, ops: vec![Op { is_first: Some(x.is_first), reads: Vec::new(), sizes: x.sizes }] };
        let (mut images, mut read) = (vec![x], Vec::new());
        for index in 0..random.usize(4..15) {
            let a = images[images.len().saturating_sub(random.usize(1..4))].clone();
            let fits =
                |b: &&Image| b.is_first == a.is_first && b.sizes.iter().zip(a.sizes).all(|(&b, a)| b == a || b == 1);
            let b = random.choice(images.iter().filter(fits).collect_vec()).unwrap().clone();
            let (mut y, [height, width, channels]) =
                (Image { name: format!("n{index}"), maker: network.ops.len(), ..a.clone() }, a.sizes);
            let (mut is_first, mut reads, input) = (None, vec![a.clone()], &a.name);
            let line = match random.u8(..14) {
                0..3 => {
                    (y.sizes[2], is_first) = (random.usize(1..9), Some(adopts_first));
                    let format = if a.is_first { "NCHW" } else { "NHWC" };
                    format!("Conv2D {input} <1x1x{channels}x{}> data_format={format}", y.sizes[2])
                }
                3 => format!("Relu {input}"),
                4 => {
                    y.sizes = [height + 3, width, channels + 1];
                    format!("Pad {input} [{}]<4x2>", a.arrange("0,0", ["1,2", "0,0", "0,1"]))
                }
                5 => {
                    y.sizes = [height.div_ceil(2), width, channels.div_ceil(2)];
                    format!("Slice {input} [0,0,0,0] [{}]", a.arrange(2, y.sizes))
                }
                6 => {
                    y.sizes = [1, 1, channels];
                    format!("Mean {input} [{}] keep_dims=true", if a.is_first { "2,3" } else { "1,2" })
                }
                7..10 => {
                    reads.push(b.clone());
                    format!("AddV2 {input} {}", b.name)
                }
                10 => {
                    is_first = Some(a.is_first);
                    format!("Softmax {input}")
                }
                _ => {
                    (y.is_first, y.maker) = (!a.is_first, a.maker);
                    format!("Transpose {input} {}", if a.is_first { "[0,2,3,1]" } else { "[0,3,1,2]" })
                }
            };
            writeln!(network.lines, "{} {line}", y.name).unwrap();
            if y.maker == network.ops.len() {
                network.ops.push(Op {
                    is_first,
                    reads: reads.iter().map(|image| image.maker).collect(),
                    sizes: y.sizes,
                });
            }
            read.extend(reads.into_iter().map(|image| image.name));
            images.push(y);
        }
        for image in images.iter().filter(|image| !read.contains(&image.name)) {
            writeln!(network.lines, "{0}/out Identity {0}", image.name).unwrap();
            network.ops.push(Op { is_first: Some(image.is_first), reads: vec![image.maker], sizes: image.sizes });
        }
        network
    }

    /// Tries every layout for every free op.
    fn fewest_bytes(&self) -> u64 {
        let choices = self.ops.iter().map(|op| op.is_first.map_or(vec![false, true], |only| vec![only]));
        let bytes = |layouts: Vec<bool>| {
            let is_wanted_otherwise = |&made: &usize| {
                self.ops.iter().zip(&layouts).any(|(op, &layout)| op.reads.contains(&made) && layout != layouts[made])
            };
            let sizes = (0..self.ops.len()).filter(is_wanted_otherwise).map(|made| self.ops[made].sizes);
            sizes.filter(|&[h, w, c]| h * w > 1 && c > 1).map(|[h, w, c]| (2 * h * w * c * 4) as u64).sum()
        };
        choices.multi_cartesian_product().map(bytes).min().unwrap()
    }
}

fn bytes_moved(Run { trace, halt, .. }: &Run) -> u64 {
    assert_eq!(*halt, None);
    trace.phases.last().unwrap().tally.transposed.bytes
}

#[test]
fn no_choice_of_layouts_moves_fewer_bytes() {
    let mut gains = 0;
    for seed in 0..1500 {
        let target = if seed % 3 == 0 { Some(Target::Cpu) } else { Config::default().target };
        let network = Network::random(seed, target != Some(Target::Cpu));
        let (model, config) = (model(&network.lines), Config { target: target.clone(), ..optimal() });
        let least = bytes_moved(&if seed < 150 { checked_run(&model, &config) } else { run(&model, &config) });
        assert_eq!(least, network.fewest_bytes(), "seed {seed}:\n{}", network.lines);
        let greedy = bytes_moved(&run(&model, &Config { target, ..Config::default() }));
        assert!(least <= greedy, "seed {seed}:\n{}", network.lines);
        gains += usize::from(least < greedy);
    }
    assert!(gains > 500, "only {gains} graphs tell the strategies apart");
}

#[test]
fn grappler_never_moves_fewer_bytes() {
    for seed in 0..300 {
        let lines = random_network(seed, 18);
        let model = model(&lines);
        let ours = if seed < 60 { checked_run(&model, &optimal()) } else { run(&model, &optimal()) };
        assert!(bytes_moved(&ours) <= bytes_moved(&run(&model, &Config::default())), "seed {seed}:\n{lines}");
        let graph = &ours.cursor.graph;
        for id in graph.ids().filter(|&id| graph[id].is("Transpose")) {
            let reasons = ours.trace.remarks.iter().filter(|remark| remark.subject.node() == Some(id));
            assert_eq!(
                reasons.filter(|remark| remark.code.id.starts_with("stays")).count(),
                1,
                "seed {seed}: {}",
                graph[id].name
            );
        }
    }
}
