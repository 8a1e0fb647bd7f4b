//! `run` and `status`.

use std::fs;

use regionstore::Options;

use super::machine::{Machine, assert_says, nights};
use super::server::Manner;
use crate::fixtures::{files_in, noise, write};

fn file_url(machine: &Machine, name: &str) -> String {
    url::Url::from_file_path(machine.path(name)).unwrap().into()
}

#[test]
fn a_round_snapshots_thins_copies_collects_and_checks() {
    let machine = Machine::new();
    let bucket = file_url(&machine, "bucket");
    machine.set_job(&format!("copies = ['usb/db', '{bucket}']\nkeep_last = 2"));
    assert_says(&machine.ends(1, "status job.toml"), &["NOT SAFE", "never run"]);
    assert_says(&machine.round(0, ""), &["snapshot: made", "collect in", "check file:"]);
    machine.round(0, "");
    assert_says(&machine.round(0, ""), &["dropped 1 checkpoint and kept 2"]);
    assert_eq!(nights(&machine.path("usb/db")), nights(&machine.path("disk/db")));
    assert_says(&machine.ends(0, &format!("bucket collect {bucket} --keep 1")), &["0 objects"]);
    let status = machine.ends(0, "status job.toml");
    assert_says(&status, &["Safe", "of one moment", "2 checkpoints", "last check", " free"]);
    assert!(status.lines().count() <= 24);
}

#[test]
fn a_step_that_fails_does_not_stop_the_others() {
    let machine = Machine::with_job("copies = ['blocked', 'usb/db']");
    write(machine.path("blocked"), "a file");
    assert_says(&machine.round(1, ""), &["this is a file"]);
    assert_eq!(nights(&machine.path("usb/db")).len(), 1);

    machine.server.game().stop();
    fs::rename(machine.path("mc"), machine.path("moved")).unwrap();
    machine.shell.delete("blocked");
    machine.round(1, "");
    assert_eq!(nights(&machine.path("blocked")).len(), 1);
    assert_says(&machine.ends(1, "status job.toml"), &["! snapshot:"]);
}

#[test]
fn a_disk_that_is_not_mounted_gets_no_new_backup_under_its_mount_point() {
    let machine = Machine::with_job("copies = ['usb/db']");
    machine.round(0, "");
    for disk in ["usb", "disk"] {
        fs::rename(machine.path(disk), machine.path("away")).unwrap();
        fs::create_dir(machine.path(disk)).unwrap();
        assert_says(&machine.ends(1, "status job.toml"), &["is its disk mounted?"]);
        assert_says(&machine.round(1, ""), &["is its disk mounted?"]);
        fs::remove_dir(machine.path(disk)).unwrap();
        fs::rename(machine.path("away"), machine.path(disk)).unwrap();
        machine.round(0, "");
    }
    machine.shell.delete("usb");
    machine.round(0, "--start-anew");
    assert_eq!(nights(&machine.path("usb/db")), nights(&machine.path("disk/db")));
}

#[test]
fn rounds_never_overlap_and_a_killed_one_shows() {
    let machine = Machine::with_job("");
    machine.round(0, "");
    machine.server.game().manner = Manner::Stalls;
    let mut first = machine.command("run job.toml").spawn().unwrap();
    machine.server.wait_until(|game| game.commands.len() == 5);
    assert_says(&machine.ends(1, "run job.toml"), &["under way"]);
    assert_says(&machine.ends(0, "status job.toml"), &["under way"]);
    assert_eq!(machine.told(), []);
    machine.let_days_pass(1);
    machine.ends(1, "run job.toml");
    assert_says(&machine.told()[0].1, &["may hang"]);

    first.kill().unwrap();
    first.wait().unwrap();
    machine.server.game().manner = Manner::Plain;
    assert_says(&machine.ends(1, "status job.toml"), &["cut short", "saving off"]);
    // A disk that drops out both ends a round and hides what it has noted.
    fs::rename(machine.path("disk"), machine.path("away")).unwrap();
    machine.round(1, "");
    assert!(machine.server.game().is_saving);
    fs::rename(machine.path("away"), machine.path("disk")).unwrap();
    machine.round(0, "");
}

#[test]
fn a_job_that_has_stopped_running_is_not_safe() {
    let machine = Machine::with_job("copies = ['usb/db']");
    machine.round(0, "");
    machine.let_days_pass(1);
    machine.server.game().play(&mut fastrand::Rng::with_seed(1), 5);
    machine.round(0, "");
    machine.let_days_pass(1);
    assert_says(&machine.ends(0, "status job.toml"), &["24 hours ago", "growing by"]);
    machine.let_days_pass(1);
    assert_says(&machine.ends(1, "status job.toml"), &["stopped running", "no recent snapshot"]);
    machine.set_job("overdue_after = '8d'");
    machine.ends(0, "status job.toml");
}

#[test]
fn rot_in_a_copy_is_found_within_four_weeks_and_told_until_it_is_mended() {
    for is_bucket in [false, true] {
        let machine = Machine::new();
        let copy = if is_bucket { file_url(&machine, "usb") } else { "usb".into() };
        machine.set_job(&format!("copies = ['{copy}']"));
        let payload = noise(1, 1_500_000);
        machine.shell.put("put disk/db 0 0 0 --layer other", &payload);
        machine.shell.ok("compact disk/db");
        machine.round(0, "");
        for (name, mut bytes) in files_in(&machine.path("usb")) {
            if let Some(at) = bytes.windows(32).position(|it| it == &payload[9000..9032]) {
                bytes[at] ^= 1;
                write(machine.path("usb").join(name), bytes);
            }
        }
        machine.let_days_pass(28);
        assert_says(&machine.round(4, ""), &["damage in", "usb"]);
        machine.round(4, "");
        machine.shell.delete("usb");
        machine.round(0, "--start-anew");
    }
}

#[test]
fn the_parts_of_a_check_add_up_to_all_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().region_bytes(1 << 20).open(folder.path()).unwrap();
    let (layer, mut tx) = (db.layer("l").unwrap(), db.write().unwrap());
    (0..400).for_each(|x| tx.put(&layer, [x, 0, 0], noise(x as u64, 30_000)).unwrap());
    tx.commit().unwrap();
    db.seal().unwrap();
    let checked = |days| db.verify_parts(days, 4).unwrap().chunks;
    let parts: Vec<_> = (21_002..21_006).map(|day| checked(day..day + 1)).collect();
    assert!(parts.iter().sum::<u64>() == 400 && !parts.contains(&400), "{parts:?}");
    assert_eq!((checked(3..5), checked(0..u64::MAX)), (parts[1] + parts[2], 400));
}

#[test]
fn an_exclusion_ends_with_its_line_but_what_was_forgotten_stays_out() {
    let machine = Machine::with_job("exclude = ['logs', 'a.zip', 'nothing']");
    for name in ["mc/logs/1.log", "mc/a.zip", "mc/token"] {
        write(machine.path(name), name);
    }
    assert_says(&machine.round(0, ""), &["matches nothing"]);
    assert!(!machine.round(0, "").contains("matches nothing"));
    machine.ends(0, "forget disk/db token --yes");
    write(machine.path("mc/secret"), "a password");
    machine.set_job("exclude = ['*.zip']\npassword_file = 'mc/secret'");
    machine.round(0, "");
    machine.ends(0, "export disk/db out");
    let has = ["logs", "a.zip", "token", "secret"].map(|it| machine.path("out").join(it).exists());
    assert_eq!(has, [true, false, false, false]);
}

#[test]
fn a_pause_that_fails_is_told_though_the_night_is_stored() {
    let machine = Machine::with_job("");
    write(machine.path("mc/server.properties"), machine.server.properties() + "rcon.password=x");
    assert_says(&machine.round(1, ""), &["refuses the password", "-live"]);
    machine.set_job("rcon = false");
    machine.round(0, "");
    assert_says(&machine.ends(0, "status job.toml"), &["taken live"]);
}

#[test]
fn a_service_that_refuses_is_a_failure_and_its_url_stays_secret() {
    let machine = Machine::new();
    let text = "server = 'mc'\ndatabase = 'db'\non_success = 'URL/refuses/s3cret'\n\
                on_failure = 'URL/api/webhooks/1/s3cret'";
    write(machine.path("job.toml"), text.replace("URL", &machine.service));
    let said = machine.ends(1, "run job.toml") + &machine.ends(1, "status job.toml");
    assert!(said.contains("404") && !said.contains("s3cret"), "{said}");
    let chat: serde_json::Value = serde_json::from_str(&machine.told()[1].1).unwrap();
    assert_says(chat["content"].as_str().unwrap(), &["FAILED", "on_success"]);
}

#[cfg(unix)]
#[test]
fn commands_get_the_report_and_none_of_the_jobs_keys() {
    let machine = Machine::new();
    let text = "server = 'mc'\ndatabase = 'db'\nenvironment_file = 'keys'\n\
                on_success = 'cat > told; echo $REGIONSTORE_RESULT$AWS_SECRET_ACCESS_KEY >> told'";
    write(machine.path("jobs/job.toml"), text.replace("'mc'", "'../mc'"));
    write(machine.path("jobs/keys"), "PATH = '/usr/bin:/bin'\nAWS_SECRET_ACCESS_KEY = 's3cret'");
    machine.ends(0, "run jobs/job.toml");
    let told = fs::read_to_string(machine.path("jobs/told")).unwrap();
    assert!(told.starts_with("The backup of") && told.ends_with("\nsuccess\n"), "{told}");
}

#[cfg(unix)]
#[test]
fn every_goes_on_after_a_round_has_died_and_ends_with_its_service() {
    let machine = Machine::with_job("after = 'test -e died || { : > died; kill -KILL $PPID; }'");
    let mut schedule = machine.command("run job.toml --every 1s").spawn().unwrap();
    let start = std::time::Instant::now();
    let mut told = Vec::new();
    while told.len() < 2 && start.elapsed().as_secs() < 120 {
        std::thread::sleep(std::time::Duration::from_millis(10));
        told.extend(machine.told());
    }
    super::signal(&schedule, rustix::process::Signal::TERM);
    assert_eq!(schedule.wait().unwrap().code(), Some(0));
    assert_says(&told[0].1, &["cut short"]);
    assert_eq!(told[1].0, "/success");
    assert!(machine.server.game().is_saving);
}
