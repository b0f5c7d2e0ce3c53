//! When the machine gets in the way: nothing is lost, and nothing crashes.

use std::{
    fs,
    fs::File,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus, Stdio},
};

use itertools::Itertools;

use crate::{
    folder::Folder,
    support::{EXAMPLE, pbtxt},
};

/// `passlens` in `script` is the binary under test.
fn shell(folder: &Folder, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &script.replace("passlens", "exec \"$0\""), env!("CARGO_BIN_EXE_passlens")]);
    command.current_dir(folder.path(""));
    command
}

fn names(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect()
}

#[test]
fn a_write_that_finds_no_room_leaves_the_old_output() {
    let folder = Folder::with(EXAMPLE);
    let done = shell(&folder, "ulimit -f 1; passlens optimize in.pbtxt -o out.pb").output().unwrap();
    let error = String::from_utf8(done.stderr).unwrap();
    assert!(done.status.code() == Some(1) && error.starts_with("error: out.pb: cannot write it"), "{error}");
    assert_eq!((names(&folder).join(" "), folder.text("out.pb")), ("in.pbtxt out.pb".into(), "precious".into()));
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_full_device_is_one() {
    let folder = Folder::with(EXAMPLE);
    for (arguments, status) in [
        ("info in.pbtxt --shapes", 0),
        ("completions bash", 0),
        ("optimize in.pbtxt -o a.pb --target gpu", 0),
        ("diff in.pbtxt a.pb", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let done = shell(&folder, &format!("passlens {arguments}")).stdout(writer).output().unwrap();
        assert_eq!((done.status.code(), done.stderr), (Some(status), Vec::new()), "{arguments}");
    }
    let done = shell(&folder, "passlens info in.pbtxt").stdout(File::create("/dev/full").unwrap()).output().unwrap();
    assert!(done.status.code() == Some(1) && done.stderr.starts_with(b"error: cannot print"));
}

/// Runs `script`, which replaces `out`, and sends it a signal while it copies `bytes` of assets.
fn signalled(script: &str, signal: &str, bytes: u64) -> (Folder, ExitStatus) {
    let folder = Folder::with("");
    let model = format!("meta_graphs {{ graph_def {{ {} }} }}", pbtxt("x Placeholder"));
    for name in ["in", "out"] {
        folder.write(&format!("{name}/saved_model.pbtxt"), &model);
    }
    // It takes no room on the disk, and long to copy.
    folder.write("in/assets/large", "");
    File::create(folder.path("in/assets/large")).unwrap().set_len(bytes).unwrap();

    let mut export = shell(&folder, script).stdout(Stdio::null()).spawn().unwrap();
    while fs::read_dir(folder.path("out")).unwrap().count() == 1 && export.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    shell(&folder, &format!("kill -{signal} {}", export.id())).status().unwrap();
    let status = export.wait().unwrap();
    (folder, status)
}

#[test]
fn a_signal_during_an_export_leaves_the_old_model_and_no_litter() {
    for (signal, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
        // Whoever runs the tests may have the signal ignored, and that is inherited.
        let script = format!("exec env --default-signal={signal} \"$0\" optimize in -o out --force");
        let (folder, status) = signalled(&script, signal, 4 << 30);
        assert_eq!((status.signal(), fs::read_dir(folder.path("out")).unwrap().count()), (Some(number), 1));
        assert_eq!(folder.read("out/saved_model.pbtxt"), folder.read("in/saved_model.pbtxt"));
    }
}

#[test]
fn a_signal_ends_an_export_of_many_files_while_they_are_being_removed() {
    let script = "for n in $(seq 3000); do : > in/assets/$n; done; exec env --default-signal=TERM \"$0\" optimize in -o out --force";
    let (folder, status) = signalled(script, "TERM", 1 << 30);
    assert_eq!((status.signal(), fs::read_dir(folder.path("out")).unwrap().count()), (Some(15), 1));
}

#[test]
fn a_signal_that_is_ignored_stays_ignored() {
    for signal in ["HUP", "INT"] {
        let (folder, status) =
            signalled(&format!("trap '' {signal}; passlens optimize in -o out --force"), signal, 100 << 20);
        assert!(status.success() && folder.path("out/saved_model.pb").is_file(), "{signal}: {status}");
    }
}

#[test]
fn a_model_that_is_overwritten_while_open_is_exported_as_it_was_read() {
    let folder = Folder::with(EXAMPLE);
    let run = passlens::optimize(folder.path("in.pbtxt"), &"target = 'gpu'".parse().unwrap()).unwrap();
    folder.write("in.pbtxt", "");
    assert_eq!(run.export(folder.path("out.pb")).unwrap(), [""; 0]);
    let mut report = Vec::new();
    run.write_report(&mut report).unwrap();
    assert!(folder.info("out.pb")["ops"]["Transpose"] == 4 && report.starts_with(b"{"));
}

#[test]
fn a_file_past_its_limit_is_refused_unread_under_a_cap_on_memory() {
    let folder = Folder::with(EXAMPLE);
    File::create(folder.path("large")).unwrap().set_len(3 << 30).unwrap();
    for (arguments, limit) in [
        ("info large", "2 GiB"),
        ("explain in.pbtxt relu --config large", "64 MiB"),
        ("explain in.pbtxt relu --config /dev/zero", "64 MiB"),
    ] {
        let done = shell(&folder, &format!("ulimit -d 500000; passlens {arguments}")).output().unwrap();
        let error = String::from_utf8(done.stderr).unwrap();
        assert!(done.status.code() == Some(1) && error.contains(&format!("exceeds the limit of {limit}")), "{error}");
    }
}
