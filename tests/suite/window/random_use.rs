//! Seeded random keys, clicks and drags. The long run is ignored unless it is asked for.

use std::time::{Duration, Instant};

use egui::{
    Event, Key, Modifiers, MouseWheelUnit, TouchPhase,
    accesskit::{Action, Role},
    pos2, vec2,
};
use egui_kittest::kittest::{NodeT, Queryable};
use fastrand::Rng;

use super::Window;
use crate::support::{EXAMPLE, pbtxt, random_network};

/// These would open the system's dialogs, start other programs, or leave the model.
const AVOIDED: [&str; 10] =
    ["Browse", "Open…", "Open a", "Open the example", "Quit", "Close,", "Verify", "Capture", "Measure", "plugin"];
const PLAIN_KEYS: [Key; 33] = {
    use Key::*;
    [
        ArrowRight,
        ArrowRight,
        ArrowRight,
        ArrowLeft,
        ArrowUp,
        ArrowDown,
        Home,
        End,
        Escape,
        Escape,
        Tab,
        Backspace,
        A,
        B,
        C,
        D,
        E,
        F,
        G,
        I,
        J,
        K,
        L,
        N,
        O,
        P,
        T,
        U,
        X,
        OpenBracket,
        CloseBracket,
        Minus,
        Equals,
    ]
};
const CONTROL_KEYS: [Key; 9] =
    [Key::F, Key::K, Key::R, Key::T, Key::Num1, Key::Num2, Key::Comma, Key::ArrowLeft, Key::ArrowDown];
/// Far longer than any action takes. This tells a hang from work, and measures no speed.
const HANG: Duration = Duration::from_secs(120);

impl Window {
    fn act_at_random(&mut self, rng: &mut Rng) {
        let mut somewhere = || pos2(330.0 + rng.f32() * 560.0, 110.0 + rng.f32() * 300.0);
        let (from, to) = (somewhere(), somewhere());
        match rng.usize(..20) {
            0..8 => {
                let modifiers = if rng.usize(..4) == 0 { Modifiers::SHIFT } else { Modifiers::NONE };
                self.harness.key_press_modifiers(modifiers, PLAIN_KEYS[rng.usize(..PLAIN_KEYS.len())]);
            }
            8 => self.harness.key_press_modifiers(Modifiers::COMMAND, CONTROL_KEYS[rng.usize(..CONTROL_KEYS.len())]),
            9 => self.harness.event(Event::Text(["conv", "op:Re", "/[/", "1", "é"][rng.usize(..5)].to_owned())),
            10 => {
                self.harness.event(Event::PointerMoved(from));
                let modifiers = if rng.bool() { Modifiers::COMMAND } else { Modifiers::NONE };
                let delta = vec2(0.0, to.y - from.y);
                self.harness.event(Event::MouseWheel {
                    unit: MouseWheelUnit::Point,
                    delta,
                    phase: TouchPhase::Move,
                    modifiers,
                });
            }
            11 if from.distance(to) > 20.0 => {
                self.harness.drag_at(from);
                self.harness.event(Event::PointerMoved(to));
                self.harness.drop_at(to);
            }
            _ => self.click_at_random(rng),
        }
    }

    fn click_at_random(&mut self, rng: &mut Rng) {
        let clickable = self.harness.query_all_by(|node| {
            let label = node.label().unwrap_or_default();
            node.data().supports_action(Action::Click) && !AVOIDED.iter().any(|word| label.contains(word))
        });
        let clickable: Vec<_> = clickable.collect();
        if !clickable.is_empty() {
            clickable[rng.usize(..clickable.len())].click_accesskit();
        }
    }

    fn use_at_random(&mut self, rng: &mut Rng, actions: usize) {
        for _ in 0..actions {
            self.act_at_random(rng);
            self.harness.run_steps(2);
            // Now and then the user does not wait.
            let waits = rng.usize(..4) > 0;
            let start = Instant::now();
            while waits && self.harness.state().is_busy() {
                assert!(start.elapsed() < HANG, "the window hangs");
                std::thread::sleep(Duration::from_millis(1));
                self.harness.step();
            }
            self.assert_controls_have_names();
        }
    }

    fn assert_controls_have_names(&self) {
        let roles =
            [Role::Button, Role::CheckBox, Role::Link, Role::TextInput, Role::MultilineTextInput, Role::ComboBox];
        for control in self.harness.query_all_by(|node| roles.contains(&node.role())) {
            let node = control.accesskit_node();
            let name = node.label().or_else(|| node.placeholder().map(str::to_owned)).unwrap_or_default();
            assert!(name.chars().any(char::is_alphanumeric), "no name: {control:?}");
        }
    }
}

fn small_window(graph: &str) -> Window {
    Window::launch_in(Some(graph), vec2(1280.0, 720.0))
}

#[test]
fn random_use_ends_well_and_every_control_has_a_name() {
    small_window(EXAMPLE).use_at_random(&mut Rng::with_seed(1), 400);
}

/// Without the free pages that the allocator keeps of earlier peaks.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn resident_mib() -> usize {
    // SAFETY: the call touches no allocation that is in use.
    unsafe { libc::malloc_trim(0) };
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() / 1024
}

/// `cargo test long_random_use -- --ignored --nocapture`
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
#[ignore = "takes minutes"]
fn long_random_use_does_not_grow_in_memory() {
    // Sooner or later, the keys export a lesson into the current folder.
    let scratch = tempfile::TempDir::new().unwrap();
    std::env::set_current_dir(&scratch).unwrap();
    for (name, graph) in [("small", EXAMPLE.to_owned()), ("large", pbtxt(&random_network(7, 3_000)))] {
        let mut window = small_window(&graph);
        let mut rng = Rng::with_seed(2);
        let mut memory = Vec::new();
        for _ in 0..10 {
            window.use_at_random(&mut rng, 1_000);
            memory.push(resident_mib());
        }
        println!("{name}, {:?} nodes: MiB after each 1,000 actions: {memory:?}", window.harness.state().node_count());
        let (early, late) = memory.split_at(5);
        assert!(4 * late.iter().min().unwrap() <= 5 * early.iter().max().unwrap(), "{name} grows");
    }
}
