//! Drives the real window without a display, and prints what a user would wait for.
//!
//! usage: cargo bench --profile dist --bench window [-- MODEL...]     (without models, four generated ones)

use std::{
    fmt::Write as _,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use egui::{Context, Event, Key, Modifiers, MouseWheelUnit, RawInput, Rect, TouchPhase, pos2, vec2};
use passlens::unstable::{
    allocator,
    app::{App, Launch},
    engine::driver::Config,
    formats,
    formats::{Encoding, workspace::Workspace},
};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One residual block from `x` to `out`, as name, op and inputs, with a side branch that no backend takes.
const BLOCK: [(&str, &str, &[&str]); 15] = [
    ("paddings", "Const", &[]),
    ("Pad", "Pad", &["x", "paddings"]),
    ("filter", "Const", &[]),
    ("Conv2D", "Conv2D", &["Pad", "filter"]),
    ("bias", "Const", &[]),
    ("BiasAdd", "BiasAdd", &["Conv2D", "bias"]),
    ("Relu", "Relu", &["BiasAdd"]),
    ("filter_1", "Const", &[]),
    ("Conv2D_1", "Conv2D", &["Relu", "filter_1"]),
    ("bias_1", "Const", &[]),
    ("BiasAdd_1", "BiasAdd", &["Conv2D_1", "bias_1"]),
    ("Relu_1", "Relu", &["BiasAdd_1"]),
    ("Lgamma", "Lgamma", &["Relu_1"]),
    ("add", "AddV2", &["Relu_1", "Lgamma"]),
    ("out", "AddV2", &["add", "x"]),
];

fn generate(path: &Path, nodes: usize, is_flat: bool) {
    let attr = |key: &str, value: &str| format!("attr {{ key: \"{key}\" value {{ {value} }} }} ");
    let dims = |sizes: &[i32]| sizes.iter().map(|size| format!("dim {{ size: {size} }} ")).collect::<String>();
    let constant = |dtype: &str, sizes: &[i32], values: &str| {
        attr("dtype", &format!("type: {dtype}"))
            + &attr("value", &format!("tensor {{ dtype: {dtype} tensor_shape {{ {} }} {values} }}", dims(sizes)))
    };
    let shape = attr("shape", &format!("shape {{ {} }}", dims(&[1, 16, 12, 8])));
    let mut text = format!(
        "versions {{ producer: 2474 }} node {{ name: \"x\" op: \"Placeholder\" {}{shape}}}\n",
        attr("dtype", "type: DT_FLOAT")
    );
    let mut last = "x".to_owned();
    for index in 0..nodes / BLOCK.len() {
        let scope = if is_flat {
            format!("b{index}_")
        } else {
            format!("stage{}/group{}/block{index}/", index / 400, index / 20)
        };
        for (name, op, inputs) in BLOCK {
            let attrs = match name.trim_end_matches("_1") {
                "paddings" => constant("DT_INT32", &[4, 2], "int_val: [0, 0, 1, 1, 1, 1, 0, 0]"),
                "filter" => constant("DT_FLOAT", &[2, 2, 8, 8], "float_val: 0.01"),
                "bias" => constant("DT_FLOAT", &[8], "float_val: 0.1"),
                "Conv2D" => {
                    attr("T", "type: DT_FLOAT")
                        + &attr("strides", "list { i: [1, 1, 1, 1] }")
                        + &attr("padding", "s: \"VALID\"")
                }
                _ => attr("T", "type: DT_FLOAT"),
            };
            let input = |&input: &&str| {
                if input == "x" { format!("input: \"{last}\" ") } else { format!("input: \"{scope}{input}\" ") }
            };
            writeln!(
                text,
                "node {{ name: \"{scope}{name}\" op: \"{op}\" {}{attrs}}}",
                inputs.iter().map(input).collect::<String>()
            )
            .unwrap();
        }
        last = scope + "out";
    }
    let model = formats::parse_model(text.into()).unwrap();
    let mut bytes = Vec::new();
    formats::encode_graph(&model, &model.graph, Encoding::Binary, &mut bytes).unwrap();
    std::fs::write(path, bytes).unwrap();
}

struct Window {
    ctx: Context,
    app: App,
    frames: u32,
}

impl Window {
    /// Builds and tessellates one frame: all that the CPU does before the GPU takes over.
    fn frame(&mut self, events: Vec<Event>) -> Duration {
        self.frames += 1;
        let screen_rect = Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(1500.0, 940.0)));
        let input = RawInput { screen_rect, events, time: Some(f64::from(self.frames) / 60.0), ..RawInput::default() };
        let start = Instant::now();
        let mut output = self.ctx.run_ui(input, |ui| self.app.show(ui));
        output.textures_delta.clear();
        std::hint::black_box(self.ctx.tessellate(output.shapes, output.pixels_per_point));
        start.elapsed()
    }

    fn until(&mut self, is_done: impl Fn(&App) -> bool) {
        while {
            self.frame(Vec::new());
            !is_done(&self.app)
        } {
            std::thread::sleep(Duration::from_millis(3));
        }
    }

    /// From the event until the picture that answers it.
    fn answer(&mut self, event: Event) -> Duration {
        self.until(|app| !app.is_busy() && !app.is_working_ahead() && !app.is_advising());
        let start = Instant::now();
        self.frame(vec![event]);
        if !self.app.has_picture() {
            self.until(App::has_picture);
        }
        start.elapsed()
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) -> Duration {
        self.answer(Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers })
    }

    /// Pans while it zooms from nearest to farthest and back. Returns the 99th percentile of the frames.
    fn roam(&mut self) -> Duration {
        const FRAMES: usize = 600;
        self.until(|app| !app.is_busy() && !app.is_working_ahead() && !app.is_advising());
        self.frame(vec![Event::PointerMoved(pos2(720.0, 470.0))]);
        let mut times: Vec<_> = (0..FRAMES)
            .map(|index| {
                let zoom = if (FRAMES / 10..FRAMES * 3 / 5).contains(&index) { 0.975 } else { 1.026 };
                let delta = vec2(0.0, if index % 120 < 80 { -6.0 } else { 6.0 });
                let wheel = Event::MouseWheel {
                    unit: MouseWheelUnit::Point,
                    delta,
                    modifiers: Modifiers::NONE,
                    phase: TouchPhase::Move,
                };
                self.frame(vec![Event::Zoom(zoom), wheel])
            })
            .collect();
        times.sort();
        times[FRAMES * 99 / 100]
    }
}

fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? * 1024 / 1_000_000)
}

fn report_peak(what: &str) {
    if let Some(peak) = peak_megabytes() {
        println!("  {what:<44}{peak:>9} MB");
    }
}

fn measure(path: PathBuf) {
    let report = |what: &str, time: Duration, reach: f64| {
        let milliseconds = time.as_secs_f64() * 1e3;
        println!("  {what:<44}{milliseconds:>9.1} ms {:>7.2} of the {reach} ms to reach", milliseconds / reach);
    };
    let start = Instant::now();
    let ctx = Context::default();
    let app = App::new(&ctx, Launch { workspace: Workspace::open(&path, Config::default()).ok(), ..Launch::default() });
    let mut window = Window { ctx, app, frames: 0 };
    window.until(App::has_picture);
    let first_picture = start.elapsed();
    let nodes = window.app.node_count().unwrap_or(0);
    println!("{}: {nodes} nodes", path.file_name().unwrap_or_default().display());
    report("launch to the first picture", first_picture, if nodes <= 20_000 { 500.0 } else { 2000.0 });
    window.until(|app| !app.is_busy());
    println!("  {:<44}{:>9.1} ms", "launch to the whole trace", start.elapsed().as_secs_f64() * 1e3);
    report_peak("peak memory until then");

    let (plain, shift) = (Modifiers::NONE, Modifiers::SHIFT);
    for (state, key) in [("folded", Key::OpenBracket), ("opened", Key::CloseBracket)] {
        window.press(plain, Key::Home);
        let time = window.press(plain, key);
        println!("  {:<44}{:>9.1} ms", format!("{state}: placing the graph"), time.as_secs_f64() * 1e3);
        let phases = [(); 3].map(|()| window.press(plain, Key::ArrowRight));
        report(&format!("{state}: a phase, slowest of 3"), phases.into_iter().max().unwrap_or_default(), 100.0);
        window.press(shift, Key::ArrowLeft);
        let steps = [(); 12].map(|()| window.press(shift, Key::ArrowLeft));
        report(&format!("{state}: a rewrite, slowest of 12"), steps.into_iter().max().unwrap_or_default(), 100.0);
        report(&format!("{state}: a frame, 99th percentile"), window.roam(), 8.0);
        window.press(plain, Key::Escape);
        if state == "folded" {
            report("opening a scope of about 1,000 nodes", open_scope(&mut window), 100.0);
            window.press(Modifiers::COMMAND, Key::F);
            let keys = "conv2d_1 op:c".chars().map(|key| window.answer(Event::Text(key.to_string())));
            report("a search keystroke, slowest of 13", keys.max().unwrap_or_default(), 100.0);
            window.press(plain, Key::Escape);
        }
        report_peak(&format!("{state}: peak memory so far"));
    }
}

fn open_scope(window: &mut Window) -> Duration {
    window.until(|app| !app.is_busy() && !app.is_working_ahead() && !app.is_advising());
    let start = Instant::now();
    window.app.open_scope_of_about(1000);
    window.until(App::has_picture);
    start.elapsed()
}

fn main() {
    let given: Vec<PathBuf> = std::env::args_os().skip(1).filter(|word| word != "--bench").map(PathBuf::from).collect();
    if let [only] = &given[..] {
        allocator::return_large_blocks_at_once();
        return measure(only.clone());
    }
    let folder = tempfile::tempdir().unwrap();
    let mut paths = given;
    if paths.is_empty() {
        for (nodes, is_flat) in [(17_000, false), (17_000, true), (100_000, false), (100_000, true)] {
            paths.push(folder.path().join(format!("{}_{nodes}.pb", if is_flat { "flat" } else { "scoped" })));
            generate(paths.last().unwrap(), nodes, is_flat);
        }
    }
    // Each in a process of its own, so that its peak memory is its own.
    for path in paths {
        assert!(Command::new(std::env::current_exe().unwrap()).arg(path).status().unwrap().success());
    }
}
